package xl

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestLocalKeepsArgumentsAndOutputsApart(t *testing.T) {
	got, err := Local{}.Run(t.Context(),
		Command{Args: []string{"sh", "-c", `echo "$1"; echo bad >&2; exit 3`, "sh", "$(a b);"}})
	check(t, err)
	if diff := cmp.Diff(Output{Stdout: "$(a b);\n", Stderr: "bad\n", ExitCode: 3}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLocalEndsAHungCommand(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := (Local{}).Run(ctx, Command{Args: []string{"sh", "-c", "sleep 3600 & wait"}})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestWhatOutlivesTheAgentLeavesItsControlGroup(t *testing.T) {
	const enter, scope = "nsenter -t 1 -m -n -u -i -- ", "systemd-run --scope --quiet --collect -- "
	for _, test := range []struct {
		container, detached, systemd bool
		want                         string
	}{
		{systemd: true},
		{detached: true},
		{detached: true, systemd: true, want: scope},
		{container: true, systemd: true, want: enter},
		{container: true, detached: true, systemd: true, want: enter + scope},
	} {
		args := Local{FromContainer: test.container}.arguments(Command{Args: []string{"xl"}, Detached: test.detached},
			test.systemd)
		if got, want := strings.Join(args, " "), "/usr/bin/env "+test.want+"xl"; got != want {
			t.Errorf("%+v: got %q, want %q", test, got, want)
		}
	}
}
