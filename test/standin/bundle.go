package standin

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"cotuner.io/cotuner/internal/resources"
)

// InstallBundle gives the cluster some of the instancetypes and preferences that come with the release being played:
// the series u1, o1 and cx1 from medium to 2xlarge, and preferences for RHEL, Fedora and Windows.
// They have only the fields that bear on a size.
func (k *KubeVirt) InstallBundle(ctx context.Context) error {
	for name, spec := range bundledInstancetypes(k.playing()) {
		object := &instancetypev1.VirtualMachineClusterInstancetype{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := controllerutil.CreateOrUpdate(ctx, k.self, object, func() error {
			object.Spec = spec
			return nil
		}); err != nil {
			return err
		}
	}
	for name, least := range map[string]resources.Size{
		"rhel.9": {CPU: 1000, Memory: 1536}, "fedora": {CPU: 1000, Memory: 2048},
		"windows.2k22": {CPU: 1000, Memory: 2048}, "windows.2k22.virtio": {CPU: 1000, Memory: 2048},
		"windows.11.virtio": {CPU: 2000, Memory: 4096},
	} {
		object := &instancetypev1.VirtualMachineClusterPreference{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := controllerutil.CreateOrUpdate(ctx, k.self, object, func() error {
			object.Spec.Requirements = Requirements(least)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// Requirements are those of a preference that needs at least some size.
func Requirements(least resources.Size) *instancetypev1.PreferenceRequirements {
	return &instancetypev1.PreferenceRequirements{
		CPU:    &instancetypev1.CPUPreferenceRequirement{Guest: uint32(least.CPU / 1000)},
		Memory: &instancetypev1.MemoryPreferenceRequirement{Guest: *mebibytes(least.Memory)},
	}
}

func bundledInstancetypes(version Version) map[string]instancetypev1.VirtualMachineInstancetypeSpec {
	all := map[string]instancetypev1.VirtualMachineInstancetypeSpec{}
	for name, cpus := range map[string]int64{"medium": 1, "large": 2, "xlarge": 4, "2xlarge": 8} {
		universal := NewInstancetype("", "", resources.Size{CPU: 1000, Memory: 4096}.Times(cpus)).Spec
		overcommitted := universal
		overcommitted.Memory.OvercommitPercent = 50

		compute := NewInstancetype("", "", resources.Size{CPU: 1000, Memory: 2048}.Times(cpus)).Spec
		compute.CPU.DedicatedCPUPlacement = new(true)
		compute.CPU.NUMA = &virtv1.NUMA{GuestMappingPassthrough: &virtv1.NUMAGuestMappingPassthrough{}}
		compute.Memory.Hugepages = &virtv1.Hugepages{PageSize: "2Mi"}
		if version != V16 {
			compute.CPU.MaxSockets = new(uint32(cpus))
		}
		all["u1."+name], all["o1."+name], all["cx1."+name] = universal, overcommitted, compute
	}
	return all
}
