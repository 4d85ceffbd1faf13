package request

import (
	"context"
	"strings"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// restating is a platform with one machine, whose every restart changes its cores.
type restating struct {
	platform.Platform

	optOut platform.OptOut
}

func (p restating) Inspect(_ context.Context, _ string, vm v1alpha1.VM) ([]platform.Machine, error) {
	return []platform.Machine{{Target: vm, OptOut: p.optOut}}, nil
}

func (restating) PreviewRestart(context.Context, platform.Machine, resources.Size) ([]string, error) {
	return []string{"cores from 4 to 2"}, nil
}

func TestARestartThatIsRuledOutIsNotPreviewed(t *testing.T) {
	d := draft(t, `restartWindow: {schedule: "0 3 * * *", duration: 1h}`)
	for optOut, want := range map[platform.OptOut]bool{platform.NoOptOut: true, platform.NoRestarts: false} {
		var out strings.Builder
		platforms := platform.Set{v1alpha1.PlatformXen: restating{optOut: optOut}}
		err := d.writeRestartsOf(t.Context(), &out, platforms, d.cluster.Spec.VMs[0])
		if err != nil || strings.Contains(out.String(), "cores from 4 to 2") != want {
			t.Errorf("with opt-out %v it gave %q and %v", optOut, &out, err)
		}
	}

	var out strings.Builder
	if err := draft(t, "").WriteRestarts(t.Context(), &out, nil, nil); err != nil || out.Len() > 0 {
		t.Errorf("without a window it gave %q and %v", &out, err)
	}
}
