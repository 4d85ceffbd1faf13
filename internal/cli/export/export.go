// Package export writes tuned values as a kustomize component.
package export

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/preview"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// Values says which values to export.
type Values string

// The choices of values.
const (
	Recommended Values = "recommended"
	Current     Values = "current"
)

// Component is a kustomization.yaml that another one lists under components.
type Component struct {
	APIVersion         string      `json:"apiVersion"`
	Kind               string      `json:"kind"`
	Patches            []Patch     `json:"patches,omitempty"`
	ConfigMapGenerator []Generated `json:"configMapGenerator,omitempty"`

	// Notes say what a patch cannot carry.
	Notes []string `json:"-"`
}

// Patch changes one object.
type Patch struct {
	Target Target `json:"target"`
	Patch  string `json:"patch"`
}

// Target selects an object. Name and Namespace are regular expressions.
type Target struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Generated is a ConfigMap of CoTuner's own, which no manifest declares.
type Generated struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Literals  []string `json:"literals"`
	Options   struct {
		DisableNameSuffixHash bool `json:"disableNameSuffixHash"`
	} `json:"options"`
}

type exporter struct {
	Component

	api     client.Reader
	cluster *policy.Cluster
	record  *record.Record
	values  Values

	platforms platform.Set
	// uninspectable is set once a platform has failed to describe a machine.
	uninspectable bool
	// statuses are by entry, and manifests by pool and machine.
	statuses  map[string]v1alpha1.VMStatus
	manifests map[[2]string]kubevirt.Declared
	// concerned holds the names for each note that may be about many.
	concerned map[string][]string
}

// New returns the component for one cluster.
func New(
	ctx context.Context, api client.Reader, platforms platform.Set, cluster *policy.Cluster, values Values,
) (*Component, error) {
	// A VM's memory and the parameters that fill it are safe only together.
	for _, app := range cluster.Apps {
		if app.Fault != nil {
			return nil, app.Fault.About("AppTuning " + app.Name)
		}
	}
	ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady)
	if cluster.Status.Intervals == 0 || ready == nil || ready.ObservedGeneration != cluster.Generation {
		return nil, fmt.Errorf("VMCluster %s has not been measured as it is now; "+
			"wait for an interval, or see why with explain", cluster.Name)
	}
	stored, err := manifest.Record(ctx, api, cluster.VMCluster)
	if err != nil {
		return nil, err
	}
	e := &exporter{
		api: api, platforms: platforms, cluster: cluster, record: stored, values: values,
		statuses: map[string]v1alpha1.VMStatus{}, manifests: map[[2]string]kubevirt.Declared{},
		concerned: map[string][]string{},
	}
	for _, status := range manifest.AllVMs(cluster.Status, stored) {
		e.statuses[status.Name] = status
	}
	e.APIVersion, e.Kind = "kustomize.config.k8s.io/v1alpha1", "Component"
	if err := e.addVMs(ctx); err != nil {
		return nil, err
	}
	if err := e.addFiles(ctx); err != nil {
		return nil, err
	}
	for _, format := range slices.Sorted(maps.Keys(e.concerned)) {
		e.note(format, manifest.Some(e.concerned[format]))
	}
	return &e.Component, nil
}

// addFiles makes the edits that the operator would, and exports each key that they touch.
func (e *exporter) addFiles(ctx context.Context) error {
	draft := &preview.Client{Base: e.api}
	session := application.Session{Client: draft, Namespace: e.cluster.Namespace}
	var files []parameter.File
	for _, app := range e.cluster.Apps {
		for _, p := range app.Parameters {
			value := e.value(app.Name, p)
			if value == nil {
				e.note("Parameter %s/%s is left out: it has no %s value; explain says why", app.Name, p.Name, e.values)
				continue
			}
			if err := session.WriteFile(ctx, p, *value); err != nil {
				return fmt.Errorf("parameter %s/%s: %w", app.Name, p.Name, err)
			}
			running := e.record.Apps[app.Name].Parameters[p.Name].Running
			if p.SetLive() && !p.File.ReadAtStart {
				e.note("The server may not read %s: set %s to %s there before its VM shrinks",
					p.File, p.Name, p.Scale.Display(*value))
			} else if (p.SetLive() || p.NeedsRestart) && !ptr.Equal(value, running) {
				e.noteFor(app.Name+"/"+p.Name, "A new value of %s takes effect only when its server restarts")
			}
			if !slices.ContainsFunc(files, func(f parameter.File) bool { return f.String() == p.File.String() }) {
				files = append(files, p.File)
			}
		}
	}
	for _, file := range files {
		text, err := draft.Text(ctx, client.ObjectKey{Namespace: e.cluster.Namespace, Name: file.ConfigMap}, file.Key)
		if err != nil {
			return err
		}
		if file.Own {
			e.generate(file, text)
			continue
		}
		change := body{APIVersion: "v1", Data: map[string]string{file.Key: text}}
		if err := e.patch("ConfigMap", file.ConfigMap, change); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) value(app string, p parameter.Parameter) *int64 {
	if e.record.Apps[app] == nil {
		return nil
	}
	switch state := e.record.Apps[app].Parameters[p.Name]; {
	case state == nil || state.Identity != p.Identity():
		return nil
	case e.values == Current:
		return state.Running
	default:
		return state.Recommended
	}
}

func (e *exporter) generate(file parameter.File, text string) {
	i := slices.IndexFunc(e.ConfigMapGenerator, func(g Generated) bool { return g.Name == file.ConfigMap })
	if i < 0 {
		i = len(e.ConfigMapGenerator)
		added := Generated{Name: file.ConfigMap, Namespace: e.cluster.Namespace}
		e.ConfigMapGenerator = append(e.ConfigMapGenerator, added)
	}
	generated := &e.ConfigMapGenerator[i]
	generated.Literals = append(generated.Literals, file.Key+"="+text)
	generated.Options.DisableNameSuffixHash = true
}

type body struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec json.RawMessage   `json:"spec,omitempty"`
	Data map[string]string `json:"data,omitempty"`

	comment string
}

func (e *exporter) patch(kind, name string, change body) error {
	change.Kind, change.Metadata.Name = kind, name
	text, err := yaml.Marshal(change)
	// To kustomize, a manifest that leaves its namespace to the kustomization is in default.
	target := Target{Kind: kind, Name: regexp.QuoteMeta(name), Namespace: e.cluster.Namespace + "|default"}
	e.Patches = append(e.Patches, Patch{Target: target, Patch: change.comment + string(text)})
	return err
}

// noteFor adds a name to the one note that lists all to which it applies.
func (e *exporter) noteFor(name, format string) {
	e.concerned[format] = append(e.concerned[format], name)
}

func (e *exporter) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...)+".")
}
