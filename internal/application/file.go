package application

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// Value is nil if the file lacks the setting or cannot be read.
	Value *int64
	// Uneven means that the setting's further paths lack Value.
	Uneven bool
	// Shared says who else manages the key.
	Shared gitops.Shared
	// Fault says why the file cannot be written.
	Fault *fault.Fault
}

// Has reports whether every path of the setting holds value.
func (s Stored) Has(value int64) bool { return s.Value != nil && *s.Value == value && !s.Uneven }

// ReadFile reads a parameter's stored value.
func (s *Session) ReadFile(ctx context.Context, p parameter.Parameter) Stored {
	configMap, problem := s.configMap(ctx, p.File)
	if problem != nil {
		return Stored{Fault: problem}
	}
	stored := Stored{Shared: gitops.Inspect("", "ConfigMap", configMap, gitops.Field{"data", p.File.Key})}
	for i, locator := range p.File.Locators {
		text, err := configfile.Read(configMap.Data[p.File.Key], locator)
		if configfile.Absent(err) && p.File.AddIfMissing {
			stored.Uneven = true
			continue
		}
		if err != nil {
			return Stored{Fault: fileFault(p.File, err)}
		}
		value, err := p.Scale.Parse(text)
		switch {
		case err != nil:
			return Stored{Fault: fault.From(err, "ValueUnreadable").About(p.File.String())}
		case i == 0:
			stored.Value = &value
		case !stored.Has(value):
			stored.Uneven = true
		}
	}
	if err := p.CheckFloor(configMap.Data[p.File.Key]); err != nil {
		stored.Fault = fault.From(err, "MinTooLow").About(p.File.String())
	}
	if ptr.Deref(configMap.Immutable, false) {
		stored.Fault = fault.New("ConfigMapImmutable", "ConfigMap %s is immutable; create it without immutable: true, or name another", p.File.ConfigMap)
	}
	return stored
}

// WriteFile stores a value. It fails if the ConfigMap has changed since the session read it.
func (s *Session) WriteFile(ctx context.Context, p parameter.Parameter, value int64) error {
	before, problem := s.configMap(ctx, p.File)
	if problem != nil {
		return problem
	}
	text := before.Data[p.File.Key]
	for _, locator := range p.File.Locators {
		old, err := configfile.Read(text, locator)
		if configfile.Absent(err) && p.File.AddIfMissing {
			text, err = configfile.Add(text, locator, p.Scale.Bare(value))
		} else {
			text, err = configfile.Write(text, locator, p.Scale.Spell(value, old))
		}
		if err != nil {
			return fileFault(p.File, err)
		}
	}

	after := before.DeepCopy()
	if after.Data == nil {
		after.Data = map[string]string{}
	}
	after.Data[p.File.Key] = text
	var err error
	if before.ResourceVersion == "" {
		// It gets no owner: the application may go on reading it after the policy is deleted.
		err = s.Client.Create(ctx, after)
	} else {
		err = s.Client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", p.File, err)
	}
	if s.configMaps != nil {
		s.configMaps[after.Name] = after
	}
	return nil
}

func (s *Session) configMap(ctx context.Context, file parameter.File) (*corev1.ConfigMap, *fault.Fault) {
	configMap, err := get(ctx, s, &s.configMaps, file.ConfigMap)
	switch {
	case apierrors.IsNotFound(err) && file.Own:
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: file.ConfigMap}}, nil
	case apierrors.IsNotFound(err):
		return nil, fault.New("ConfigMapNotFound", "ConfigMap %s does not exist in namespace %s; create it, or correct configMap.name", file.ConfigMap, s.Namespace)
	case err != nil:
		return nil, fault.From(err, "ConfigMapUnreadable")
	case configMap.Labels[v1alpha1.StateLabel] != "":
		return nil, fault.New("ConfigMapUnreadable", "ConfigMap %s holds CoTuner's learned state; name another", file.ConfigMap)
	}
	if _, binary := configMap.BinaryData[file.Key]; binary {
		return nil, fault.New("ConfigMapUnreadable", "%s is binary data; save the file as UTF-8 and put it under data", file)
	}
	if _, found := configMap.Data[file.Key]; !found && !file.AddIfMissing {
		return nil, fault.New("KeyNotFound", "ConfigMap %s has no key %s; correct configMap.key, or set ifMissing: Add", file.ConfigMap, file.Key)
	}
	return configMap, nil
}

func fileFault(file parameter.File, err error) *fault.Fault {
	reason := fault.Reason("FileMalformed")
	switch {
	case errors.Is(err, configfile.ErrCommentedOut):
		reason = "SettingCommentedOut"
	case errors.Is(err, configfile.ErrMissing):
		reason = "SettingNotFound"
	case errors.Is(err, configfile.ErrAmbiguous):
		reason = "SettingAmbiguous"
	}
	return fault.From(err, reason).About(file.String())
}
