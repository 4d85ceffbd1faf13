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
}

var formatByExtension = map[string]v1alpha1.FileFormat{
	".properties": v1alpha1.FormatProperties,
	".cnf":        v1alpha1.FormatINI,
	".ini":        v1alpha1.FormatINI,
	".xml":        v1alpha1.FormatXML,
	".yaml":       v1alpha1.FormatYAML,
	".yml":        v1alpha1.FormatYAML,
}

func resolveFile(application, name string, given *v1alpha1.ConfigMapTarget, known preset) (File, error) {
	target := ptr.Deref(given, v1alpha1.ConfigMapTarget{})
	own := target.Name == ""
	if own {
		target.Name, target.Key = application+"-tuned", name
		if len(known.Files) > 0 {
			index := slices.IndexFunc(known.Files, func(file v1alpha1.ConfigMapTarget) bool { return file.Key != "" })
			if index < 0 {
				return File{}, errors.New("set configMap.name and configMap.key to the file that holds this setting")
			}
			target.Key = known.Files[index].Key
		}
		target.IfMissing = cmp.Or(target.IfMissing, v1alpha1.MissingAdd)
	}

	extension := strings.ToLower(path.Ext(target.Key))
	target.Format = cmp.Or(target.Format, formatByExtension[extension])
	for _, usual := range known.Files {
		if usual.Format == cmp.Or(target.Format, v1alpha1.FormatRegex) {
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
	if target.Format == "" && target.Path != "" {
		return File{}, fmt.Errorf("set configMap.format, as the name of key %s does not show it", target.Key)
	}

	file := File{
		ConfigMap: target.Name, Key: target.Key,
		Own: own, AddIfMissing: target.IfMissing == v1alpha1.MissingAdd, ReadAtStart: target.ReadAtStart,
		IgnoredByGitOps: target.IgnoredByGitOps,
	}
	format := configfile.Format(cmp.Or(target.Format, v1alpha1.FormatValue))
	for _, place := range append([]string{target.Path}, target.AlsoPaths...) {
		locator := configfile.Locator{Format: format, Path: place, Section: target.Section}
		if err := locator.Validate(); err != nil {
			return File{}, fmt.Errorf("configMap: %w", err)
		}
		file.Locators = append(file.Locators, locator)
	}
	return file, nil
}

func (f File) String() string { return "ConfigMap " + f.ConfigMap + " key " + f.Key }

// CheckFloor fails if the file holds another setting that would keep the server from starting with the least value.
func (p Parameter) CheckFloor(text string) error {
	if p.notBelow == nil {
		return nil
	}
	found, err := configfile.Read(text, configfile.Locator{Format: configfile.Regex, Path: p.notBelow.Pattern})
	if configfile.Absent(err) {
		return nil
	}
	var least int64
	if err == nil {
		least, err = p.Scale.Parse(found)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", p.notBelow.Name, err)
	case least > p.Range.Min:
		return fmt.Errorf("the server would not start below %[1]s, which is %[2]s; lower or remove %[1]s, or raise min",
			p.notBelow.Name, p.Scale.Display(least))
	}
	return nil
}
