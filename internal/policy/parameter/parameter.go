// Package parameter turns a parameter as users write it, with its preset, into one that is complete and checked.
package parameter

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Parameter is a setting with every default filled in.
type Parameter struct {
	tuner.Parameter

	Scale Scale
	File  File
	// Live is nil if there is no live route.
	Live           *v1alpha1.LiveRoute
	EffectiveValue string
}

// Resolve completes the parameters of an application.
func Resolve(app *v1alpha1.AppTuning) ([]Parameter, error) {
	resolved := make([]Parameter, 0, len(app.Spec.Parameters))
	seen := map[string]bool{}
	for i, spec := range app.Spec.Parameters {
		parameter, err := resolve(app, spec)
		if err == nil && seen[parameter.Name] {
			err = fmt.Errorf("two parameters are named %s; give each its own name", parameter.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("spec.parameters[%d] (%s): %w", i, cmp.Or(spec.Name, spec.Preset), err)
		}
		seen[parameter.Name] = true
		resolved = append(resolved, parameter)
	}
	return resolved, nil
}

func resolve(app *v1alpha1.AppTuning, spec v1alpha1.Parameter) (Parameter, error) {
	known, presetName, err := lookUp(spec.Preset)
	if err != nil {
		return Parameter{}, err
	}
	p := Parameter{EffectiveValue: spec.EffectiveValue}
	p.Name, p.VM = cmp.Or(spec.Name, presetName), cmp.Or(spec.VM, app.Spec.VMs[0])

	kind := cmp.Or(spec.Type, known.Type, typeOfBounds(spec))
	unit := cmp.Or(spec.Unit, known.Unit)
	if len(spec.Choices) > 0 && spec.Type == "" {
		kind, unit = v1alpha1.TypeChoice, spec.Unit
	}
	p.Scale, err = newScale(kind, unit, spec.Choices)
	if err != nil {
		return Parameter{}, err
	}
	if err := p.resolveFile(app.Name, spec, known); err != nil {
		return Parameter{}, err
	}
	p.Range, err = grid(spec, known, p.File.spelling)
	if err != nil {
		return Parameter{}, err
	}
	p.Unordered = kind == v1alpha1.TypeChoice
	if err := p.resolveMemory(spec, known); err != nil {
		return Parameter{}, err
	}
	p.Live, err = resolveRoute(spec, known)
	if err != nil {
		return Parameter{}, err
	}
	if p.Live != nil && (strings.HasSuffix(p.File.Key, "web.xml") || strings.HasSuffix(p.File.Key, "context.xml")) {
		return Parameter{}, fmt.Errorf("a change to %s makes Tomcat reload its applications and log every user out; "+
			"put a ${placeholder} there and keep the value in a .properties key", p.File.Key)
	}
	// With no way to read a value back, only a fresh start proves that it is in effect.
	p.NeedsRestart = ptr.Deref(spec.NeedsRestart, known.NeedsRestart) || p.Live == nil && p.EffectiveValue == ""
	p.Threshold = known.Threshold
	p.Workers = known.Workers
	p.resolveRelated(spec.Preset)
	return p, nil
}

func typeOfBounds(spec v1alpha1.Parameter) v1alpha1.ValueType {
	for _, bound := range []*intstr.IntOrString{spec.Min, spec.Max, spec.Step} {
		if bound != nil && strings.Contains(bound.StrVal, ".") {
			return v1alpha1.TypeDecimal
		}
	}
	return v1alpha1.TypeInteger
}

func (p *Parameter) resolveMemory(spec v1alpha1.Parameter, known preset) error {
	if cost := cmp.Or(spec.MemoryPerUnit, known.MemoryPerUnit); cost != nil {
		p.MemoryPerUnit = cost.AsApproximateFloat64() / resources.MiB
	}
	switch {
	case p.MemoryPerUnit < 0:
		return errors.New("memoryPerUnit must not be negative")
	case p.MemoryPerUnit > 0 && p.Unordered:
		return errors.New("a setting that consumes memory needs min and max, not choices")
	case p.Scale.Type == v1alpha1.TypeDuration, p.Scale.Type == v1alpha1.TypeDecimal:
		p.MemoryPerUnit /= float64(p.Scale.unit)
	}
	p.MaxShrink = float64(cmp.Or(spec.MaxShrinkPercent, known.MaxShrinkPercent)) / 100
	if p.MaxShrink == 0 && p.MemoryPerUnit > 0 {
		p.MaxShrink = tuner.DefaultMaxShrink
	}
	return nil
}

func resolveRoute(spec v1alpha1.Parameter, known preset) (*v1alpha1.LiveRoute, error) {
	if spec.Live == nil {
		return nil, nil
	}
	if spec.EffectiveValue != "" {
		return nil, errors.New("set live or effectiveValue, not both: the live route reads the value back")
	}
	route, err := live.Complete(*spec.Live, known.LiveRoute)
	if err != nil {
		return nil, fmt.Errorf("live: %w", err)
	}
	return route, nil
}

// SetLive reports whether a new value is sent to the running server.
func (p Parameter) SetLive() bool { return p.Live != nil && !p.NeedsRestart }

// OnRoute writes a value as the parameter's live route takes it.
func (p Parameter) OnRoute(value int64) string {
	switch {
	case !p.Scale.measured() || !live.TakesUnits(*p.Live):
		return p.Scale.Bare(value)
	case p.Scale.Type == v1alpha1.TypeBytes:
		return strconv.FormatInt(value, 10) + live.BytesSuffix
	}
	return strconv.FormatInt(value, 10) + live.MillisecondsSuffix
}

// ReadBack reports whether the value in effect can be asked for.
func (p Parameter) ReadBack() bool { return p.Live != nil || p.EffectiveValue != "" }

// ReachesEachReplica reports whether the value is set and read for each machine apart.
func (p Parameter) ReachesEachReplica() bool {
	if p.Live != nil {
		return live.ServerOf(*p.Live).Host == ""
	}
	return p.EffectiveValue == "" || strings.Contains(p.EffectiveValue, "$vm")
}

// ServerSetting identifies the setting inside one guest, whatever the policy, the parameter and the ConfigMap are
// called. It is stored, so its wording must not change. It is empty if the value in effect cannot be asked for.
func (p Parameter) ServerSetting() string {
	const longest = 96
	switch {
	case p.Live != nil:
		setting := strings.Join(slices.Sorted(slices.Values(live.Settings(*p.Live))), ", ")
		if len(setting) > longest {
			setting = "setting " + digest(setting)
		}
		return fmt.Sprintf("%s on port %d", setting, live.ServerOf(*p.Live).Port)
	case p.EffectiveValue != "":
		return "query " + digest(strings.Join(strings.Fields(p.EffectiveValue), ""))
	}
	return ""
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// Identity changes when a value of the parameter no longer means what it did. It is stored, so its wording must not
// change.
func (p Parameter) Identity() string {
	var places []string
	for _, l := range p.File.Locators {
		places = append(places, fmt.Sprintf("{%s %s %s}", l.Format, l.Path, l.Section))
	}
	return fmt.Sprint(p.VM, p.Scale, p.File, places)
}
