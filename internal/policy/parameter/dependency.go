package parameter

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/fault"
)

//go:embed dependencies.yaml
var dependenciesYAML []byte

var dependencies = mustDecode[[]dependency](dependenciesYAML)

// dependency lists the settings that one setting depends on. dependencies.yaml explains the fields.
type dependency struct {
	Formats []configfile.Format `json:"formats"`
	Setting *regexp.Regexp      `json:"setting"`
	Preset  string              `json:"preset"`
	OfJVM   bool                `json:"ofJVM"`
	Related []related           `json:"related"`
}

func (d dependency) isFor(main configfile.Locator, preset string) bool {
	return slices.Contains(d.Formats, main.Format) && d.Setting.MatchString(main.Path) ||
		preset != "" && strings.EqualFold(preset, d.Preset)
}

type role string

const (
	capped    role = "Capped"
	pinned    role = "Pinned"
	floor     role = "Floor"
	forbidden role = "Forbidden"
	required  role = "Required"
)

type related struct {
	Name       string            `json:"name"`
	Format     configfile.Format `json:"format"`
	Path       string            `json:"path"`
	Role       role              `json:"role"`
	Text       *regexp.Regexp    `json:"text"`
	Default    int64             `json:"default"`
	UnlessLive bool              `json:"unlessLive"`
	UnlessSet  string            `json:"unlessSet"`
	IfAdding   bool              `json:"ifAdding"`
	Otherwise  string            `json:"otherwise"`

	locator configfile.Locator
}

func (r related) follows() bool { return r.Role == capped || r.Role == pinned }

// resolveRelated finds the rules for the parameter's setting.
func (p *Parameter) resolveRelated(preset string) {
	main := p.File.Locators[0]
	for _, d := range dependencies {
		if !d.isFor(main, preset) {
			continue
		}
		for _, r := range d.Related {
			r.Name, r.locator = cmp.Or(r.Name, r.Path), r.beside(main)
			if d.OfJVM {
				r.locator.Heap = main.Path
			}
			alsoSet := slices.ContainsFunc(p.File.Locators, func(l configfile.Locator) bool { return l.Path == r.Path })
			compares := r.follows() || r.Role == floor
			switch {
			case r.UnlessLive && p.SetLive() && p.Live.HTTP == nil:
			case compares && (p.Unordered || alsoSet):
			default:
				p.File.related = append(p.File.related, r)
			}
		}
	}
}

// beside is the related setting's place, given that of the parameter's own.
func (r related) beside(main configfile.Locator) configfile.Locator {
	if r.Path == "" {
		return main
	}
	at := configfile.Locator{
		Format: cmp.Or(r.Format, main.Format), Path: r.Path, Section: main.Section, Dialect: main.Dialect,
	}
	if at.Format == configfile.XML {
		at.Path = main.Path + "/../@" + r.Path
	}
	return at
}

// Followers are the other settings that a change may move.
func (f File) Followers() []configfile.Locator {
	var locators []configfile.Locator
	for _, r := range f.related {
		if r.follows() {
			locators = append(locators, r.locator)
		}
	}
	return locators
}

// relatedSpelling is the server's own. The policy's unit is for the parameter's path alone.
func (p Parameter) relatedSpelling() spelling {
	return newSpelling(p.Scale, false, p.File.spelling.notation, v1alpha1.ConfigMapTarget{}, "")
}

// checkRelated says why another setting rules out a change, or is nil.
func (p Parameter) checkRelated(r related, found Reading) *fault.Fault {
	present := found.Err == nil
	if !present && !configfile.Absent(found.Err) {
		return fileFault(found.Err).About(r.Name)
	}
	if r.Role == forbidden || r.Role == required {
		if matches := present && (r.Text == nil || r.Text.MatchString(found.Value)); matches != (r.Role == required) {
			return fault.New(fault.SettingConflict, "%s %s", r.Name, r.Otherwise)
		}
		return nil
	}
	value := r.Default
	if present {
		var err error
		if value, err = p.relatedSpelling().parse(found.Value); err != nil {
			return fault.New(fault.SettingConflict,
				"%s must not exceed the value, but is not a plain number of type %s; write one there, or remove it",
				r.Name, p.Scale.Type)
		}
	}
	if r.Role == floor && value > p.Range.Min {
		return fault.New("MinTooLow", "the value must not go below %[1]s, which is %[2]s; lower %[1]s, or raise min",
			r.Name, p.Scale.Display(value))
	}
	return nil
}

// moveFollowers edits the settings that follow a change from the text was to value.
func (p Parameter) moveFollowers(text, was string, value int64) (string, error) {
	s := p.relatedSpelling()
	before, unknown := p.File.spelling.parse(was)
	for _, r := range p.File.related {
		if !r.follows() {
			continue
		}
		found, err := configfile.Read(text, r.locator)
		if configfile.Absent(err) {
			continue
		}
		present, err := s.parse(found)
		if err == nil && (present > value || r.Role == pinned && unknown == nil && present == before) {
			text, err = s.write(text, r.locator, found, value)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	return text, nil
}
