package application

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;patch

// Stored is a parameter as its ConfigMap has it.
type Stored struct {
	parameter.Stored

	// Shared says who else manages the key.
	Shared gitops.Shared
}

func unwritable(why *fault.Fault) Stored { return Stored{Stored: parameter.Stored{Fault: why}} }

// ReadFile reads a parameter's stored value.
func (s *Session) ReadFile(ctx context.Context, p parameter.Parameter) Stored {
	var stored Stored
	err := inLane(ctx, s.Namespace, func(heavy bool) error {
		configMap, problem := s.configMap(ctx, p.File)
		if problem != nil {
			return problem
		}
		text := configMap.Data[p.File.Key]
		readings, err := readAll(text, p.File.Places(), heavy)
		if err != nil {
			return err
		}
		s.remember(p.File, stateOf(readings))
		stored = interpret(p, configMap, readings)
		return nil
	})
	if known, isFault := errors.AsType[*fault.Fault](err); isFault {
		return unwritable(known)
	}
	if err != nil {
		return unwritable(fault.From(err, "ConfigMapUnreadable").About(p.File.String()))
	}
	return stored
}

func interpret(p parameter.Parameter, configMap *corev1.ConfigMap, readings []parameter.Reading) Stored {
	stored := Stored{
		Stored: p.Interpret(configMap.Data[p.File.Key], readings),
		Shared: gitops.Inspect("", "ConfigMap", configMap, gitops.Field{"data", p.File.Key}),
	}
	if stored.Fault != nil {
		stored.Fault = stored.Fault.About(p.File.String())
	}
	if ptr.Deref(configMap.Immutable, false) {
		stored.Fault = fault.New("ConfigMapImmutable",
			"ConfigMap %s is immutable; create it without immutable: true, or name another", p.File.ConfigMap)
	}
	return stored
}

var errChanged = errors.New("someone else changed the setting after it was read")

// writeAttempts is how often a write starts again because the ConfigMap was written to meanwhile.
const writeAttempts = 10

// WriteFile stores a value. It fails with a conflict if the setting has changed since the session read it.
// Changes elsewhere in the ConfigMap are kept.
func (s *Session) WriteFile(ctx context.Context, p parameter.Parameter, value int64) error {
	overtaken := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(wait.Backoff{Steps: writeAttempts}, overtaken, func() error {
		return inLane(ctx, s.Namespace, func(heavy bool) error { return s.write(ctx, p, value, heavy) })
	})
	if errors.Is(err, errChanged) {
		err = apierrors.NewConflict(corev1.Resource("configmaps"), p.File.ConfigMap, err)
	}
	if _, isFault := errors.AsType[*fault.Fault](err); isFault || err == nil {
		return err
	}
	return fmt.Errorf("writing %s: %w", p.File, err)
}

// write edits the ConfigMap as it is now.
func (s *Session) write(ctx context.Context, p parameter.Parameter, value int64, heavy bool) error {
	s.configMaps.forget(p.File.ConfigMap)
	configMap, problem := s.configMap(ctx, p.File)
	s.configMaps.forget(p.File.ConfigMap)
	if problem != nil {
		return problem
	}
	text := configMap.Data[p.File.Key]
	if configfile.Heavy(text, p.File.Locators[0].Format) && !heavy {
		return errHeavy
	}
	readings, err := readAll(text, p.File.Places(), heavy)
	if err != nil {
		return err
	}
	if known, read := s.read[placeOf(p.File)]; read && known != stateOf(readings) {
		return errChanged
	}
	text, problem = p.Edit(text, readings, value)
	if problem != nil {
		return problem.About(p.File.String())
	}
	readings, err = readAll(text, p.File.Places(), heavy)
	if err != nil {
		return err
	}
	if err := s.save(ctx, configMap, p.File.Key, text); err != nil {
		return err
	}
	s.remember(p.File, stateOf(readings))
	return nil
}

// save sets one key, unless the ConfigMap has changed since it was fetched.
func (s *Session) save(ctx context.Context, configMap *corev1.ConfigMap, key, text string) error {
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	configMap.Data[key] = text
	if configMap.ResourceVersion == "" {
		// It gets no owner: the application may go on reading it after the policy is deleted.
		return s.Client.Create(ctx, configMap)
	}
	patch, err := json.Marshal(map[string]map[string]string{
		"metadata": {"resourceVersion": configMap.ResourceVersion},
		"data":     {key: text},
	})
	if err != nil {
		return err
	}
	return s.Client.Patch(ctx, configMap, client.RawPatch(types.MergePatchType, patch))
}

func (s *Session) configMap(ctx context.Context, file parameter.File) (*corev1.ConfigMap, *fault.Fault) {
	configMap, err := s.configMaps.get(ctx, s, file.ConfigMap, &corev1.ConfigMap{})
	switch {
	case apierrors.IsNotFound(err) && file.Own:
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: file.ConfigMap, Labels: map[string]string{v1alpha1.TunableLabel: "true"},
		}}, nil
	case apierrors.IsNotFound(err):
		return nil, fault.New("ConfigMapNotFound",
			"ConfigMap %s does not exist in namespace %s; create it, or correct configMap.name",
			file.ConfigMap, s.Namespace)
	case err != nil:
		return nil, fault.From(err, "ConfigMapUnreadable")
	case configMap.Labels[v1alpha1.StateLabel] != "":
		return nil, fault.New("ConfigMapUnreadable",
			"ConfigMap %s holds CoTuner's learned state; name another", file.ConfigMap)
	case s.Tenant != nil && configMap.Labels[v1alpha1.TunableLabel] != "true":
		return nil, fault.New("ConfigMapNotShared",
			"ConfigMap %[1]s has not opted in; run kubectl -n %[2]s label configmap %[1]s %[3]s=true",
			file.ConfigMap, s.Namespace, v1alpha1.TunableLabel)
	}
	if _, binary := configMap.BinaryData[file.Key]; binary {
		return nil, fault.New("ConfigMapUnreadable",
			"%s is binary data; save the file as UTF-8 and put it under data", file)
	}
	if _, found := configMap.Data[file.Key]; !found && !file.AddIfMissing {
		return nil, fault.New("KeyNotFound",
			"ConfigMap %s has no key %s; correct configMap.key, or set ifMissing: Add", file.ConfigMap, file.Key)
	}
	return configMap, nil
}
