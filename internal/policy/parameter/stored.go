package parameter

import (
	"errors"
	"slices"

	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/fault"
)

// Reading is what a file says at one place.
type Reading struct {
	Value string
	Err   error
}

// Places are all that a change depends on: the Locators, and then the related settings.
func (f File) Places() []configfile.Locator {
	places := slices.Clone(f.Locators)
	for _, r := range f.related {
		places = append(places, r.locator)
	}
	return places
}

// Stored is a parameter as a file has it.
type Stored struct {
	// Value is nil if the file has no number for the setting, or cannot be read.
	Value *int64
	// Uneven means that the file needs more edits before a starting server has Value.
	Uneven bool
	// Fault says why the file cannot be written.
	Fault *fault.Fault
}

// Has reports whether a server that starts from the file has value.
func (s Stored) Has(value int64) bool { return s.Value != nil && *s.Value == value && !s.Uneven }

// Interpret takes a text and its readings at Places.
func (p Parameter) Interpret(text string, readings []Reading) Stored {
	var stored Stored
	for i, found := range readings[:len(p.File.Locators)] {
		value, problem := p.valueOf(found)
		switch {
		case problem != nil:
			return Stored{Fault: p.firstConflict(readings, problem)}
		case i == 0:
			stored.Value = value
		case value == nil || !stored.Has(*value):
			stored.Uneven = true
		}
		if err := p.File.spelling.check(p.Range, found.Value); err != nil {
			return Stored{Fault: fileFault(err)}
		}
	}
	stored.Fault = p.firstConflict(readings, nil)
	if _, err := p.pinPoolInstances(text, p.Range.Max); err != nil && stored.Fault == nil {
		stored.Fault = fileFault(err).About("the pool's instances")
	}
	if stored.Value != nil {
		pinned, _ := p.pinPoolInstances(text, *stored.Value)
		stored.Uneven = stored.Uneven || pinned != text
	}
	return stored
}

// valueOf is nil, with no fault, for a setting that is yet to get a number.
func (p Parameter) valueOf(found Reading) (*int64, *fault.Fault) {
	if configfile.Absent(found.Err) && p.File.AddIfMissing {
		return nil, nil
	}
	if found.Err != nil {
		return nil, fileFault(found.Err)
	}
	value, err := p.File.spelling.parse(found.Value)
	switch {
	case err == nil:
		return &value, nil
	case found.Value != "" && found.Value == p.File.spelling.notation.Automatic && !p.Unordered:
		return nil, nil
	}
	return nil, fault.From(err, "ValueUnreadable")
}

// firstConflict prefers a conflict to the fault otherwise, as correcting that one would not help.
func (p Parameter) firstConflict(readings []Reading, otherwise *fault.Fault) *fault.Fault {
	others := readings[len(p.File.Locators):]
	lacks := func(path string) bool {
		i := slices.IndexFunc(p.File.related, func(r related) bool { return r.Path == path })
		return i >= 0 && configfile.Absent(others[i].Err)
	}
	for i, r := range p.File.related {
		if r.IfAdding && !configfile.Absent(readings[0].Err) || r.UnlessSet != "" && !lacks(r.UnlessSet) {
			continue
		}
		problem := p.checkRelated(r, others[i])
		if problem != nil && (otherwise == nil || problem.Reason == fault.SettingConflict && r.Role == forbidden) {
			return problem
		}
	}
	return otherwise
}

// Edit returns the text with a new value, and with all that must move with it. readings are those at Places.
func (p Parameter) Edit(text string, readings []Reading, value int64) (string, *fault.Fault) {
	if problem := p.Interpret(text, readings).Fault; problem != nil {
		return "", problem
	}
	var err error
	for i, locator := range p.File.Locators {
		if text, err = p.File.spelling.write(text, locator, readings[i].Value, value); err != nil {
			return "", fileFault(err)
		}
	}
	if text, err = p.moveFollowers(text, readings[0].Value, value); err != nil {
		return "", fileFault(err)
	}
	if text, err = p.pinPoolInstances(text, value); err != nil {
		return "", fileFault(err)
	}
	return text, nil
}

// write replaces the text like, or adds the setting.
func (s spelling) write(text string, at configfile.Locator, like string, value int64) (string, error) {
	spelled, err := s.spell(value, like)
	if err != nil {
		return "", err
	}
	return configfile.Add(text, at, spelled)
}

func fileFault(err error) *fault.Fault {
	reason := fault.Reason("FileMalformed")
	switch {
	case errors.Is(err, errUncertain):
		reason = "NotationUnknown"
	case errors.Is(err, configfile.ErrCommentedOut):
		reason = "SettingCommentedOut"
	case errors.Is(err, configfile.ErrMissing):
		reason = "SettingNotFound"
	case errors.Is(err, configfile.ErrAmbiguous):
		reason = "SettingAmbiguous"
	}
	return fault.From(err, reason)
}
