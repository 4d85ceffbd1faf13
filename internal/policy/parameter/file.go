package parameter

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/configfile"
)

// File is where a parameter's value is stored.
type File struct {
	ConfigMap, Key string
	// Locators all hold the same value.
	Locators []configfile.Locator
	// Own marks CoTuner's default ConfigMap, which it creates if need be.
	Own             bool
	AddIfMissing    bool
	ReadAtStart     bool
	IgnoredByGitOps bool

	spelling spelling
	related  []related
}

var formatByExtension = map[string]v1alpha1.FileFormat{
	".properties": v1alpha1.FormatProperties,
	".cnf":        v1alpha1.FormatINI,
	".ini":        v1alpha1.FormatINI,
	".xml":        v1alpha1.FormatXML,
	".yaml":       v1alpha1.FormatYAML,
	".yml":        v1alpha1.FormatYAML,
	".json":       v1alpha1.FormatYAML,
}

func (p *Parameter) resolveFile(application string, spec v1alpha1.Parameter, known preset) error {
	target := ptr.Deref(spec.ConfigMap, v1alpha1.ConfigMapTarget{})
	own := target.Name == ""
	if own {
		target.Name, target.Key = application+"-tuned", p.Name
		if len(known.Files) > 0 {
			index := slices.IndexFunc(known.Files, func(file v1alpha1.ConfigMapTarget) bool { return file.Key != "" })
			if index < 0 {
				return errors.New("set configMap.name and configMap.key to the file that holds this setting")
			}
			target.Key = known.Files[index].Key
		}
		target.IfMissing = cmp.Or(target.IfMissing, v1alpha1.MissingAdd)
	}
	target = completePlace(target, known)
	if target.Format == "" && target.Path != "" {
		return fmt.Errorf("set configMap.format or configMap.notation, as the name of key %s shows neither", target.Key)
	}
	target.Format = cmp.Or(target.Format, v1alpha1.FormatValue)

	// A key of CoTuner's own that holds nothing but the value is read by no server that has a notation.
	plain := own && target.Format == v1alpha1.FormatValue && target.Notation == ""
	n := notationOf(target)
	p.File = File{
		ConfigMap: target.Name, Key: target.Key,
		Own: own, AddIfMissing: target.IfMissing == v1alpha1.MissingAdd, ReadAtStart: target.ReadAtStart,
		IgnoredByGitOps: target.IgnoredByGitOps,
		spelling:        newSpelling(p.Scale, spec.Unit != "" || plain, n, target, path.Base(spec.Preset)),
	}
	if slices.ContainsFunc(known.Files, func(usual v1alpha1.ConfigMapTarget) bool { return usual.Path == target.Path }) {
		p.File.spelling.doubted = p.File.spelling.assumed
	}
	for _, place := range append([]string{target.Path}, target.AlsoPaths...) {
		locator := configfile.Locator{
			Format: configfile.Format(target.Format), Path: place, Section: target.Section,
			Dialect:    configfile.Dialect(n.Name),
			WithSuffix: target.Format == v1alpha1.FormatRegex && p.Scale.measured() && spec.Unit == "",
		}
		if err := locator.Validate(); err != nil {
			return fmt.Errorf("configMap: %w", err)
		}
		p.File.Locators = append(p.File.Locators, locator)
	}
	return nil
}

// completePlace fills in what the key's name, its notation and the preset say about the setting's place.
func completePlace(target v1alpha1.ConfigMapTarget, known preset) v1alpha1.ConfigMapTarget {
	target.Notation = cmp.Or(target.Notation, known.Notation)
	n := notationOf(target)
	extension := strings.ToLower(path.Ext(target.Key))
	target.Format = cmp.Or(target.Format, formatByExtension[extension])
	if target.Path != "" || extension != "" && len(known.Files) > 0 {
		target.Format = cmp.Or(target.Format, n.Format)
	}
	for _, usual := range known.Files {
		if usual.Format == cmp.Or(target.Format, v1alpha1.FormatRegex) && cmp.Or(usual.Notation, n.Name) == n.Name {
			target.Format, target.Section = usual.Format, cmp.Or(target.Section, usual.Section)
			if target.Path == "" {
				target.Path = usual.Path
				target.AlsoPaths = slices.Concat(usual.AlsoPaths, target.AlsoPaths)
			}
		}
	}
	// A key before any group keeps MySQL from starting.
	if target.Format == v1alpha1.FormatINI && extension == ".cnf" {
		target.Section = cmp.Or(target.Section, "mysqld")
	}
	return target
}

// InOwnKey returns the parameter with its value stored alone, as a bare number, in a key of CoTuner's own.
func (p Parameter) InOwnKey(configMap string) Parameter {
	p.File = File{
		ConfigMap: configMap, Key: p.Name, Locators: []configfile.Locator{{Format: configfile.Value}},
		Own: true, AddIfMissing: true, ReadAtStart: p.File.ReadAtStart,
		spelling: spelling{scale: p.Scale, bare: p.Scale.unit},
	}
	return p
}

func (f File) String() string { return "ConfigMap " + f.ConfigMap + " key " + f.Key }
