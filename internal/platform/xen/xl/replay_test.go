package xl

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var exitLine = regexp.MustCompile(`^# exit=(\d+)`)

// captured reads what a real command printed. All that a failed one printed is taken for
// standard error, as are libxl's errors.
func captured(t testing.TB, name string) Output {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.SplitN(string(text), "\n", 3)
	var output Output
	if output.ExitCode, err = strconv.Atoi(exitLine.FindStringSubmatch(parts[1])[1]); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(parts[2]) {
		if output.ExitCode != 0 || strings.HasPrefix(line, "libxl: error") {
			output.Stderr += line
		} else {
			output.Stdout += line
		}
	}
	return output
}

// replay is a dom0 that gives fixed answers. A command that it has none for succeeds in silence.
type replay struct {
	answers map[string]Output
	files   map[string]string
	calls   []string
}

func newReplay(t *testing.T) *replay {
	t.Helper()
	return &replay{
		answers: map[string]Output{
			"xl info":      captured(t, "xl-info"),
			"xl list -v":   captured(t, "xl-list-v"),
			"xl list -l":   captured(t, "xl-list-l"),
			"xl list -l 1": captured(t, "xl-list-l-idle"),
		},
		files: map[string]string{"/proc/sys/kernel/random/boot_id": "b007\n"},
	}
}

func (r *replay) Run(_ context.Context, command Command) (Output, error) {
	line := strings.Join(command.Args, " ")
	r.calls = append(r.calls, line)
	return r.answers[line], nil
}

func (r *replay) ReadFile(path string) ([]byte, error) {
	if content, ok := r.files[path]; ok {
		return []byte(content), nil
	}
	return nil, fs.ErrNotExist
}

const idleUUID = "91f32d50-0676-11f2-a715-525400123456"

// idle is domain 1 of the captures.
var idle = Domain{
	ID: 1, Name: "idle", UUID: idleUUID, Configured: true,
	Status: Status{Memory: 160, OnlineVCPUs: 1, CPUTime: 43.9},
	Config: Config{
		Name: "idle", UUID: idleUUID, TargetMemory: 160, MaxMemory: 256, VCPUs: 1, MaxVCPUs: 2, Scheduler: "credit2",
	},
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
