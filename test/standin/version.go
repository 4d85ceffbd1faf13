package standin

import (
	"context"
	"errors"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
)

// Version is a release of KubeVirt.
type Version string

// The releases that can be played.
const (
	// V16 keeps RestartRequired until a reboot, and its pools have a basePolicy.
	V16 Version = "v1.6.0"
	// V19 clears RestartRequired on a revert, and lets an instancetype's VM state other fields of memory.
	// Its pools have a sortPolicy and are also served as v1beta1, though here v1alpha1 is still what is stored.
	V19 Version = "v1.9.0"
)

func (k *KubeVirt) playing() Version {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.version
}

// BeginUpgrade stops the migrations that serve a hotplug, until Play.
func (k *KubeVirt) BeginUpgrade(ctx context.Context) error {
	return k.patchStatus(ctx, `{"targetDeploymentID":"next"}`)
}

// Play makes the stand-in a fully deployed release. VMs go on running.
func (k *KubeVirt) Play(ctx context.Context, version Version) error {
	if version != k.playing() {
		if err := k.servePools(ctx, version); err != nil {
			return fmt.Errorf("serving the pools of %s: %w", version, err)
		}
	}
	k.mutex.Lock()
	k.version = version
	k.mutex.Unlock()
	return k.patchStatus(ctx, fmt.Sprintf(
		`{"phase":%q,"observedKubeVirtVersion":%[2]q,"observedDeploymentID":%[2]q,"targetDeploymentID":%[2]q}`,
		virtv1.KubeVirtPhaseDeployed, version))
}

func (k *KubeVirt) patchStatus(ctx context.Context, status string) error {
	installation := &virtv1.KubeVirt{ObjectMeta: objectMeta(Installation.Namespace, Installation.Name)}
	return k.self.Status().Patch(ctx, installation,
		client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))
}

func (p *pass) upgrading() bool {
	return p.installation.Status.ObservedDeploymentID != p.installation.Status.TargetDeploymentID
}

// servePools changes the CRD of pools, and returns once the API server goes by it.
func (k *KubeVirt) servePools(ctx context.Context, version Version) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := k.self.Get(ctx, client.ObjectKey{Name: "virtualmachinepools.pool.kubevirt.io"}, &crd); err != nil {
		return err
	}
	before, alpha := crd.DeepCopy(), crd.Spec.Versions[0]
	alpha.Schema.OpenAPIV3Schema.Properties["spec"].Properties["scaleInStrategy"] = scaleInSchema(version)
	crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{alpha}
	if version == V19 {
		beta := alpha
		beta.Name, beta.Storage = "v1beta1", false
		crd.Spec.Versions = append(crd.Spec.Versions, beta)
	}
	if err := k.self.Patch(ctx, &crd, client.MergeFrom(before)); err != nil {
		return err
	}

	probe := NewPool(Installation.Namespace, "probe", 0, resources.Size{CPU: 1000, Memory: 1024})
	if err := k.self.Create(ctx, probe); err != nil {
		return err
	}
	order := client.RawPatch(types.MergePatchType, []byte(DescendingOrder(version)))
	served := func(ctx context.Context) (bool, error) {
		return k.self.Patch(ctx, probe, order, client.DryRunAll, client.FieldValidation("Strict")) == nil, nil
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, served)
	return errors.Join(err, k.self.Delete(ctx, probe))
}

// DescendingOrder is the merge patch that makes a pool of some release delete its last member first.
func DescendingOrder(version Version) string {
	return fmt.Sprintf(`{"spec":{"scaleInStrategy":{"proactive":{"selectionPolicy":{%q:"DescendingOrder"}}}}}`,
		orderField(version))
}

func orderField(version Version) string {
	if version == V16 {
		return "basePolicy"
	}
	return "sortPolicy"
}

func scaleInSchema(version Version) apiextensionsv1.JSONSchemaProps {
	type fields = map[string]apiextensionsv1.JSONSchemaProps
	object := func(of fields) apiextensionsv1.JSONSchemaProps {
		return apiextensionsv1.JSONSchemaProps{Type: "object", Properties: of}
	}
	selection := fields{orderField(version): {Type: "string"}}
	strategy := fields{"proactive": object(fields{"selectionPolicy": object(selection)})}
	if version == V19 {
		open := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		selection["selectors"], strategy["unmanaged"], strategy["opportunistic"] = open, open, open
	}
	return object(strategy)
}
