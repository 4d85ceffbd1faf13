package kubevirt

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
)

const (
	ownerIndex      = "owner"
	unfinishedIndex = "unfinished"

	// syncTimeout bounds a wait for a cache to fill. The filling goes on.
	syncTimeout = time.Minute
)

// source is where a VM's state is read from.
type source struct {
	// tenants reads what is in the VMs' namespaces, and cluster all the rest.
	tenants, cluster client.Reader
	migrationsOf     func(vmi string) client.ListOption
}

func migrationsByIndex(vmi string) client.ListOption {
	return client.MatchingFields{unfinishedIndex: vmi}
}

func migrationsByLabel(vmi string) client.ListOption {
	return client.MatchingLabels{virtv1.MigrationSelectorLabel: vmi}
}

// watcher is a cache that starts to watch a kind once that is needed and known to be readable.
// A plain cache would block on a kind that it may not list. What it returns is shared, and must not be changed.
type watcher struct {
	cache      cache.Cache
	api        client.Client
	namespaces []string
	// onVM, if not nil, gets the events of VMs once they are watched.
	onVM toolscache.ResourceEventHandler

	// watched holds the Go types of the objects and lists that can be read; starting guards additions to it.
	watched  sync.Map
	starting sync.Mutex
}

func newWatcher(ctx context.Context, config *rest.Config, api client.Client, namespaces []string) (*watcher, error) {
	options := cache.Options{
		Scheme:                       api.Scheme(),
		Mapper:                       api.RESTMapper(),
		DefaultTransform:             trim,
		DefaultUnsafeDisableDeepCopy: new(true),
	}
	for _, namespace := range namespaces {
		if options.DefaultNamespaces == nil {
			options.DefaultNamespaces = map[string]cache.Config{}
		}
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	informers, err := cache.New(config, options)
	if err != nil {
		return nil, err
	}
	go func() {
		if err := informers.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "The KubeVirt cache stopped")
		}
	}()
	// With no kind watched yet, this waits only for the start.
	if !informers.WaitForCacheSync(ctx) {
		return nil, ctx.Err()
	}
	return &watcher{cache: informers, api: api, namespaces: orAll(namespaces)}, nil
}

func orAll(namespaces []string) []string {
	if len(namespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return slices.Clone(namespaces)
}

func (w *watcher) Get(
	ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption,
) error {
	if err := w.watch(ctx, object); err != nil {
		return err
	}
	return w.cache.Get(ctx, key, object, options...)
}

func (w *watcher) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := w.watch(ctx, list); err != nil {
		return err
	}
	return w.cache.List(ctx, list, options...)
}

// watch makes sure that the kind of an object or list is cached.
func (w *watcher) watch(ctx context.Context, object runtime.Object) error {
	if _, watched := w.watched.Load(reflect.TypeOf(object)); watched {
		return nil
	}
	w.starting.Lock()
	defer w.starting.Unlock()
	if _, watched := w.watched.Load(reflect.TypeOf(object)); watched {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	kind, err := w.api.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	for _, namespace := range w.namespaces {
		var probe metav1.PartialObjectMetadataList
		probe.SetGroupVersionKind(kind)
		if err := w.api.List(ctx, &probe, client.InNamespace(namespace), client.Limit(1)); err != nil {
			return err
		}
	}
	informer, err := w.cache.GetInformerForKind(ctx, kind)
	if err != nil {
		return fmt.Errorf("caching %s objects: %w", kind.Kind, err)
	}
	switch object.(type) {
	case *virtv1.VirtualMachine:
		if w.onVM != nil {
			_, err = informer.AddEventHandler(w.onVM)
		}
	case *virtv1.VirtualMachineList:
		err = w.cache.IndexField(ctx, &virtv1.VirtualMachine{}, ownerIndex, owner)
	case *virtv1.VirtualMachineInstanceMigrationList:
		err = w.cache.IndexField(ctx, &virtv1.VirtualMachineInstanceMigration{}, unfinishedIndex, migrating)
	}
	if err == nil {
		w.watched.Store(reflect.TypeOf(object), true)
	}
	return err
}

func owner(vm client.Object) []string {
	if pool := metav1.GetControllerOfNoCopy(vm); pool != nil {
		return []string{string(pool.UID)}
	}
	return nil
}

func migrating(object client.Object) []string {
	if migration := object.(*virtv1.VirtualMachineInstanceMigration); !migration.IsFinal() {
		return []string{migration.Spec.VMIName}
	}
	return nil
}

// trim drops what is never read, which is most of each object and includes cloud-init secrets.
func trim(object any) (any, error) {
	if object, ok := object.(client.Object); ok {
		switch object.(type) {
		case *virtv1.VirtualMachine, *poolv1.VirtualMachinePool:
			object.SetManagedFields(gitops.Condense(object, writtenFields...))
		default:
			object.SetManagedFields(nil)
		}
		object.SetAnnotations(ownAnnotations(object.GetAnnotations()))
		switch object.(type) {
		case *corev1.Node, *virtv1.VirtualMachine, *poolv1.VirtualMachinePool:
		default:
			object.SetLabels(nil)
		}
	}
	switch object := object.(type) {
	case *virtv1.VirtualMachine:
		trimVM(&object.Spec)
		object.Status.VolumeSnapshotStatuses = nil
	case *poolv1.VirtualMachinePool:
		if template := object.Spec.VirtualMachineTemplate; template != nil {
			trimVM(&template.Spec)
		}
	case *virtv1.VirtualMachineInstance:
		object.Spec = trimmedSpec(&object.Spec)
		status := object.Status
		object.Status = virtv1.VirtualMachineInstanceStatus{
			NodeName: status.NodeName, Phase: status.Phase, Conditions: status.Conditions,
			Interfaces:         status.Interfaces,
			CurrentCPUTopology: status.CurrentCPUTopology, Memory: status.Memory,
			GuestOSInfo: virtv1.VirtualMachineInstanceGuestOSInfo{
				PrettyName: status.GuestOSInfo.PrettyName, KernelRelease: status.GuestOSInfo.KernelRelease,
			},
		}
		if last := status.MigrationState; last != nil {
			object.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{EndTimestamp: last.EndTimestamp}
		}
	case *virtv1.VirtualMachineInstanceMigration:
		object.Status = virtv1.VirtualMachineInstanceMigrationStatus{
			Phase: object.Status.Phase, Conditions: object.Status.Conditions,
		}
	case *corev1.Node:
		object.Status = corev1.NodeStatus{Allocatable: object.Status.Allocatable}
	}
	return object, nil
}

// ownAnnotations returns those that are read from the cache, in a new map, as a map never gives back its room.
func ownAnnotations(all map[string]string) map[string]string {
	var own map[string]string
	for _, key := range []string{
		lastBootAnnotation, noVirtioMemAnnotation, migrateSRIOVAnnotation, osAnnotation,
		platform.BootSettingsAnnotation, platform.OriginalSizeAnnotation,
		v1alpha1.OptOutKey,
	} {
		if value, found := all[key]; found {
			own = labels.Merge(own, labels.Set{key: value})
		}
	}
	return own
}

func trimVM(spec *virtv1.VirtualMachineSpec) {
	spec.DataVolumeTemplates = nil
	if spec.Template != nil {
		*spec.Template = virtv1.VirtualMachineInstanceTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      spec.Template.ObjectMeta.Labels,
				Annotations: ownAnnotations(spec.Template.ObjectMeta.Annotations),
			},
			Spec: trimmedSpec(&spec.Template.Spec),
		}
	}
}

func trimmedSpec(spec *virtv1.VirtualMachineInstanceSpec) virtv1.VirtualMachineInstanceSpec {
	domain := virtv1.DomainSpec{CPU: spec.Domain.CPU, Memory: spec.Domain.Memory, Resources: spec.Domain.Resources}
	if hasHyperV(&spec.Domain) {
		domain.Features = &virtv1.Features{Hyperv: &virtv1.FeatureHyperv{}}
	}
	if i := slices.IndexFunc(spec.Domain.Devices.Interfaces, isSRIOV); i >= 0 {
		domain.Devices.Interfaces = []virtv1.Interface{spec.Domain.Devices.Interfaces[i]}
	}
	return virtv1.VirtualMachineInstanceSpec{
		Domain:            domain,
		Architecture:      spec.Architecture,
		PriorityClassName: spec.PriorityClassName,
		NodeSelector:      spec.NodeSelector,
		Affinity:          spec.Affinity,
		Tolerations:       spec.Tolerations,
	}
}
