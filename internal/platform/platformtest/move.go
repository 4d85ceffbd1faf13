package platformtest

import (
	"context"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"cotuner.io/cotuner/internal/platform"
)

// AwaitEnd follows a machine's move from its host until it is no longer under way.
func AwaitEnd(
	t *testing.T, mover platform.Mover, machine platform.Machine, to string,
) (outcome platform.Outcome, detail string) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 3*time.Minute, true,
		func(ctx context.Context) (_ bool, err error) {
			outcome, detail, err = mover.Follow(ctx, machine.NamespacedName, machine.Host, to)
			return outcome != platform.UnderWay, err
		})
	if err != nil {
		t.Fatalf("following the move of %s (%s): %v", machine.Name, detail, err)
	}
	return outcome, detail
}

// Migrations returns what a mover lists for one machine.
func Migrations(t *testing.T, mover platform.Mover, machine platform.Machine) []platform.Migration {
	t.Helper()
	all, err := mover.Migrations(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(all, func(m platform.Migration) bool { return m.Machine != machine.NamespacedName })
}

// Moves checks that a machine arrives on a host, in one migration however often that is asked for.
func Moves(t *testing.T, mover platform.Mover, machine platform.Machine, to string) {
	t.Helper()
	ask := func() {
		t.Helper()
		if err := mover.Move(t.Context(), machine, to, machine.Size); err != nil {
			t.Fatal(err)
		}
	}
	ask()
	ask()
	if outcome, detail := AwaitEnd(t, mover, machine, to); outcome != platform.Arrived {
		t.Fatalf("the move ended as %s: %s", outcome, detail)
	}
	ask()
	if listed := Migrations(t, mover, machine); len(listed) != 1 || listed[0].To != to || listed[0].Ended.IsZero() {
		t.Fatalf("the migrations are %+v, want one that has ended on %s", listed, to)
	}
}
