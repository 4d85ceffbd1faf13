// Package configfile reads and changes one setting in a configuration file, and leaves every other byte alone.
//
// Each format only locates the value. Errors name lines but never quote the text, which may hold passwords.
package configfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Format is how a value is found in a text.
type Format string

// The formats.
const (
	Value      Format = "Value"
	Properties Format = "Properties"
	INI        Format = "INI"
	XML        Format = "XML"
	YAML       Format = "YAML"
	Regex      Format = "Regex"
	// Directive is a name and a value with no equals sign. It needs a Dialect.
	Directive Format = "Directive"
)

// Dialect is the server whose rules refine a format. Any but those below leaves the format as it is.
type Dialect string

// The dialects.
const (
	PostgreSQL Dialect = "PostgreSQL"
	Redis      Dialect = "Redis"
	Nginx      Dialect = "Nginx"
	PHP        Dialect = "PHP"
	JVM        Dialect = "JVM"
)

// The reasons why a setting cannot be read, for errors.Is. An error is at most one of them.
var (
	ErrMissing      = errors.New("the setting is missing")
	ErrAmbiguous    = errors.New("the setting is ambiguous")
	ErrCommentedOut = errors.New("the setting is commented out")
	ErrMalformed    = errors.New("the text cannot be edited")
)

const (
	byteOrderMark = "\ufeff"
	placeholder   = "${"
)

// Locator says where a setting is.
type Locator struct {
	Format Format
	// Path is a key (Properties, INI, Directive), a path (XML, YAML) or a pattern (Regex). Value ignores it.
	Path string
	// Section is a group (INI), a block (nginx) or the number of a document, from 1 (YAML). Others ignore it.
	Section string
	Dialect Dialect
	// WithSuffix refuses a Regex whose group stops short of the value's suffix.
	WithSuffix bool
	// Heap is set for a Regex that finds a flag of a JVM. It is the pattern for the -Xmx of that JVM.
	Heap string
}

// editor is a Locator that has been parsed for its format.
type editor interface {
	find(text string) (site, error)
	// insert adds the setting to a text in which it is missing or commented out.
	insert(text, value string) (string, error)
}

// site is the place of a value in a text.
type site struct {
	start, end int
	value      string
	// encode spells a value for this place.
	encode func(value string) string
}

func (l Locator) editor() (editor, error) {
	if len(l.Path) > maxPathBytes {
		return nil, fmt.Errorf("the path is longer than %d bytes", maxPathBytes)
	}
	if l.Path == "" && l.Format != Value {
		return nil, fmt.Errorf("format %q needs a path", l.Format)
	}
	switch l.Format {
	case Value:
		return wholeText{}, nil
	case Properties:
		return propertyKey(l.Path), nil
	case INI:
		if l.Dialect == PostgreSQL && l.Section == "" && !strings.Contains(l.Path, " ") {
			return newDirective(l)
		}
		return newINIKey(l)
	case Directive:
		return newDirective(l)
	case XML:
		return parseXMLPath(l.Path)
	case YAML:
		return parseYAMLPath(l.Path, l.Section)
	case Regex:
		return newPattern(l)
	}
	return nil, fmt.Errorf("unknown format %q; use Value, Properties, INI, XML, YAML or Regex", l.Format)
}

// Validate reports what is wrong with the locator, whatever the text.
func (l Locator) Validate() error {
	_, err := l.editor()
	return err
}

// Read returns the setting's value without quotes and escapes.
func Read(text string, l Locator) (string, error) {
	e, err := l.editor()
	if err != nil {
		return "", err
	}
	found, err := locate(e, strings.TrimPrefix(text, byteOrderMark))
	return found.value, err
}

// Write returns the text with a new value for the setting. Only the value's bytes change.
func Write(text string, l Locator, value string) (string, error) {
	return edit(text, l, value, false)
}

// Add is Write, but inserts a setting that is missing or commented out.
func Add(text string, l Locator, value string) (string, error) {
	return edit(text, l, value, true)
}

func edit(text string, l Locator, value string, mayInsert bool) (string, error) {
	e, err := l.editor()
	if err != nil {
		return "", err
	}
	if err := l.checkValue(value); err != nil {
		return "", err
	}
	body := strings.TrimPrefix(text, byteOrderMark)
	var edited string
	switch found, err := locate(e, body); {
	case err == nil && found.value == value:
		return text, nil
	case err == nil:
		edited = body[:found.start] + found.encode(value) + body[found.end:]
	case mayInsert && (errors.Is(err, ErrMissing) || errors.Is(err, ErrCommentedOut)):
		edited, err = e.insert(body, value)
		if err != nil {
			return "", err
		}
	default:
		return "", err
	}
	if len(edited) > maxTextBytes {
		return "", errTooLarge
	}
	if found, err := locate(e, edited); err != nil || found.value != value {
		return "", fmt.Errorf("the value %q would not read back from this place in format %s; "+
			"use a plainer value, or a path that also matches it", value, l.Format)
	}
	return text[:len(text)-len(body)] + edited, nil
}

func (l Locator) checkValue(value string) error {
	switch {
	case !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("the value %q must be one line of printable text", value)
	case strings.Contains(value, placeholder):
		return fmt.Errorf("the value %q would be read as a placeholder; use the value that it stands for", value)
	case l.Format == Regex && !bareWord.MatchString(value):
		// The text may be a shell script, and nothing says how to escape in it.
		return fmt.Errorf("format Regex writes only letters, digits and _.:,/+%%@-, so not %q; "+
			"use a format that knows the file's syntax", value)
	}
	return nil
}

func locate(e editor, text string) (site, error) {
	if len(text) > maxTextBytes {
		return site{}, errTooLarge
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return site{}, fmt.Errorf("%w: it is not UTF-8 text; save it as UTF-8", ErrMalformed)
	}
	found, err := e.find(text)
	if err != nil {
		return site{}, err
	}
	// Overwriting a placeholder would cut the setting off from wherever its owner keeps it.
	if strings.Contains(found.value, placeholder) {
		return site{}, fmt.Errorf("%w: %s takes its value from a ${...} placeholder or an entity; "+
			"tune that where it is defined, or put a value in its place",
			ErrAmbiguous, lineNames(text, found.start))
	}
	return found, nil
}

// Absent reports whether an error of Read means that the file does not set the value.
func Absent(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, ErrCommentedOut) }
