package configfile

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// secret stands in texts for what no error may quote.
const secret = "hunter2"

// editCase marks an edit in its text as «old→new». All else must stay as it is.
type editCase struct {
	name, path, section, text string
	// read and write are the decoded values, where they differ from the marked bytes.
	read, write string
	dialect     Dialect
}

var mark = regexp.MustCompile(`(?s)«(.*)→(.*)»`)

// savedForms are the ways in which editors save one text.
var savedForms = map[string]func(string) string{
	"LF":       verbatim,
	"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"BOM":      func(text string) string { return byteOrderMark + text },
	"BOM CRLF": func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") },
}

func (c editCase) before() string { return mark.ReplaceAllString(c.text, "$1") }
func (c editCase) after() string  { return mark.ReplaceAllString(c.text, "$2") }

func (c editCase) values() (read, write string) {
	marked := mark.FindStringSubmatch(c.text)
	if c.read != "" || c.write != "" {
		return c.read, c.write
	}
	return marked[1], marked[2]
}

func checkEdits(t *testing.T, format Format, cases []editCase) {
	t.Helper()
	for _, c := range cases {
		for form, save := range savedForms {
			t.Run(c.name+"/"+form, func(t *testing.T) {
				l := locator(format, c.path, c.section, c.dialect)
				read, write := c.values()
				if got, err := Read(save(c.before()), l); err != nil || got != read {
					t.Fatalf("Read = %q, %v; want %q", got, err, read)
				}
				got, err := Write(save(c.before()), l, write)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(save(c.after()), got); diff != "" {
					t.Errorf("Write (-want +got):\n%s", diff)
				}
			})
		}
	}
}

// checkAdds adds the value 7.
func checkAdds(t *testing.T, format Format, cases []editCase) {
	t.Helper()
	for _, c := range cases {
		for form, save := range savedForms {
			if !strings.Contains(c.before(), "\n") && strings.Contains(form, "CRLF") {
				continue
			}
			t.Run(c.name+"/"+form, func(t *testing.T) {
				got, err := Add(save(c.before()), locator(format, c.path, c.section, c.dialect), "7")
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(save(c.after()), got); diff != "" {
					t.Errorf("Add (-want +got):\n%s", diff)
				}
			})
		}
	}
}

type refusal struct {
	name, path, section, text string
	want                      error
	says                      string
}

func (r refusal) check(t *testing.T, err error) {
	t.Helper()
	for _, reason := range []error{ErrMissing, ErrAmbiguous, ErrCommentedOut, ErrMalformed} {
		if errors.Is(err, reason) != errors.Is(r.want, reason) {
			t.Fatalf("got %v; want %v", err, r.want)
		}
	}
	if !strings.Contains(err.Error(), r.says) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %q; want it to say %q and to quote nothing", err, r.says)
	}
}

func checkRefusals(t *testing.T, format Format, cases []refusal) {
	t.Helper()
	for _, r := range cases {
		for form, save := range savedForms {
			t.Run(r.name+"/"+form, func(t *testing.T) {
				l := locator(format, r.path, r.section, "")
				_, err := Read(save(r.text), l)
				r.check(t, err)
				_, err = Write(save(r.text), l, "7")
				r.check(t, err)
			})
		}
	}
}

func checkRefusedAdds(t *testing.T, format Format, cases []refusal) {
	t.Helper()
	for _, r := range cases {
		t.Run(r.name, func(t *testing.T) {
			_, err := Add(r.text, locator(format, r.path, r.section, ""), "7")
			r.check(t, err)
		})
	}
}

func locator(format Format, path, section string, dialect Dialect) Locator {
	return Locator{Format: format, Path: path, Section: section, Dialect: dialect}
}
