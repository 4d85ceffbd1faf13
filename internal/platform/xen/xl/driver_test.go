package xl

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func TestWritesGoByIDAndAreReadBack(t *testing.T) {
	credit := idle
	credit.Name, credit.Scheduler = "-h", "credit"
	for _, test := range []struct {
		command, old, new string
		write             func(Driver) error
	}{
		{"xl sched-credit2 -d 1 -c 1", `"cap": 0`, `"cap": 1`, func(d Driver) error {
			return d.SetCap(t.Context(), idle, 1)
		}},
		{"xl sched-credit -d 1 -c 50", `"cap": 0`, `"cap": 50`, func(d Driver) error {
			return d.SetCap(t.Context(), credit, 50)
		}},
		{"xl vcpu-set 1 2", `"avail_vcpus": [`, `"avail_vcpus": [1,`, func(d Driver) error {
			return d.SetVCPUs(t.Context(), idle, 2)
		}},
		{"xl mem-set 1 200m", "163840", "204800", func(d Driver) error { return d.SetMemory(t.Context(), idle, 200) }},
	} {
		t.Run(test.command, func(t *testing.T) {
			machine := newReplay(t)
			before := machine.answers["xl list -l 1"].Stdout
			after := strings.Replace(before, test.old, test.new, 1)

			machine.answers["xl list -l 1"] = Output{Stdout: after}
			check(t, test.write(Driver{machine}))
			if diff := cmp.Diff([]string{test.command, "xl list -l 1"}, machine.calls); diff != "" {
				t.Error(diff)
			}

			machine.answers["xl list -l 1"] = Output{Stdout: before}
			wantError(t, test.write(Driver{machine}), "reported success, but")
			machine.answers["xl list -l 1"] = Output{Stdout: strings.Replace(after, "91f32d50", "00000001", 1)}
			wantError(t, test.write(Driver{machine}), "went away")
		})
	}
}

// xl itself would take each of these, and exit 0.
func TestHarmfulArgumentsNeverReachXL(t *testing.T) {
	machine := newReplay(t)
	driver, ctx := Driver{machine}, t.Context()
	dom0, rtds := idle, idle
	dom0.ID, rtds.Scheduler = 0, "rtds"
	for want, errs := range map[string][]error{
		"would mean no cap": {driver.SetCap(ctx, idle, 0), driver.SetCap(ctx, idle, -1)},
		"has no cap":        {driver.SetCap(ctx, rtds, 50)},
		"64 to 256 MiB": {
			driver.SetMemory(ctx, idle, 0), driver.SetMemory(ctx, idle, 16), driver.SetMemory(ctx, idle, 300),
		},
		"1 to 2 vCPUs": {driver.SetVCPUs(ctx, idle, 0), driver.SetVCPUs(ctx, idle, 3)},
		"dom0": {
			driver.SetCap(ctx, dom0, 50), driver.SetMemory(ctx, dom0, 200), driver.SetVCPUs(ctx, dom0, 1),
			driver.Shutdown(ctx, dom0), driver.Reboot(ctx, dom0), driver.Migrate(ctx, dom0, "peer"),
		},
	} {
		for _, err := range errs {
			wantError(t, err, want)
		}
	}
	if len(machine.calls) > 0 {
		t.Errorf("ran %q", machine.calls)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	for capture, want := range map[string]string{
		// These four exit 0.
		"xl-pause-missing-id":     "No such process",
		"xl-unpause-missing-id":   "unable to get domain type",
		"xl-vcpu-list-missing-id": "Getting infolist",
		"name-dash-h":             "reported success, but",

		"vcpu-set-missing-id":        "exit status 1",
		"vcpu-set-over-host":         "2 physical CPUs",
		"credit-set-on-credit2-host": "Getting domain sched credit",
		"credit2-cap-201":            "out of range",
		"mem-set-over-maxmem":        "memory_static_max",
		"xl-shutdown-missing-id":     "unable to get domain type",
	} {
		machine := newReplay(t)
		machine.answers["xl mem-set 1 200m"] = captured(t, capture)
		wantError(t, Driver{machine}.SetMemory(t.Context(), idle, 200), want)
	}
}

func TestCreateAndMigrate(t *testing.T) {
	const migrate = "xl migrate -- 1 peer"
	machine := newReplay(t)
	driver := Driver{machine}
	machine.answers["xl create --quiet -- /big.cfg"] = captured(t, "xl-create-no-memory")
	wantError(t, driver.Create(t.Context(), "/big.cfg"), "Out of memory")

	machine.answers[migrate] = Output{Stderr: captured(t, "migrate-localhost-pv").Stdout, ExitCode: 1}
	wantError(t, driver.Migrate(t.Context(), idle, "peer"), "Failed to enable logdirty")
	machine.answers[migrate] = Output{Stderr: captured(t, "migrate-localhost-pvh").Stdout}
	check(t, driver.Migrate(t.Context(), idle, "peer"))
}

// stalled is a dom0 whose xenstored has stopped.
type stalled struct{ *replay }

func (stalled) Run(ctx context.Context, _ Command) (Output, error) {
	<-ctx.Done()
	return Output{}, ctx.Err()
}

func TestAHungCallTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := Driver{stalled{}}.Snapshot(t.Context())
		wantError(t, err, "check xenstored")
	})
}

func TestAMigrationOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := (Driver{stalled{}}).Migrate(ctx, idle, "peer"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("ended with %v, want its own timeout", err)
		}
	})
}
