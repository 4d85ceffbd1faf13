package record

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// format1 is the one record that a whole VMCluster had. What was learnt has the fields that it has now.
// The changes under way were parts of one step, and a move.
type format1 struct {
	Record

	Owner types.UID `json:"owner,omitempty"`
	// Revision is the VMCluster's generation, and then name/UID/generation for each AppTuning.
	Revision   string        `json:"revision,omitempty"`
	Step       *step1        `json:"step,omitempty"`
	Window     *window1      `json:"window,omitempty"`
	Relocation relocation1   `json:"relocation,omitzero"`
	ResizeTime time.Duration `json:"resizeTime,omitempty"`
}

type step1 struct {
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	Trials   []string  `json:"trials,omitempty"`
	// VMs and Replicas are keyed by VM, Parameters by application/parameter, and Requests by VM/machine.
	VMs        map[string]struct{ From, To resources.Size } `json:"vms,omitempty"`
	Replicas   map[string]struct{ From, To int64 }          `json:"replicas,omitempty"`
	Parameters map[string]change1                           `json:"parameters,omitempty"`
	Requests   map[string]request1                          `json:"requests,omitempty"`
	Restart    *struct{ VM, Machine, Boot string }          `json:"restart,omitempty"`
}

type change1 struct {
	From    int64 `json:"from"`
	Returns bool  `json:"returns,omitempty"`
}

type request1 struct {
	Size          resources.Size `json:"size"`
	At            time.Time      `json:"at"`
	Restarted     bool           `json:"restarted,omitempty"`
	ForParameters bool           `json:"forParameters,omitempty"`
}

type window1 struct {
	Trial

	Trials []string `json:"trials,omitempty"`
}

type relocation1 struct {
	relocation.State

	Moving *move1 `json:"moving,omitempty"`
}

type move1 struct {
	relocation.Move

	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	Aborted  bool      `json:"aborted,omitempty"`
}

// learnt is the record without the changes under way.
func (old *format1) learnt() *Record {
	old.Record.Relocation = old.Relocation.State
	return &old.Record
}

// migrate gives the record of all groups together. What the step had not begun is left to the next decision.
func (old *format1) migrate(cluster *policy.Cluster) *Record {
	record := old.learnt()
	for _, vm := range record.VMs {
		vm.ResizeTime = old.ResizeTime
		// An edit cleared the count, but not the time that the added replicas took.
		vm.Scale.Changed = vm.Scale.Count != 0 || vm.Scale.BootTime != 0
	}
	old.migrateRevision(cluster)
	if window := old.Window; window != nil {
		old.openTrials(window.Trials, window.Trial)
	}
	if step := old.Step; step != nil {
		old.migrateParameters(cluster)
		old.migrateSizes()
		old.migrateReplicas()
		old.openTrials(step.changed(cluster), Trial{AfterRestart: step.restarted()})
	}
	if moving := old.Relocation.Moving; moving != nil {
		old.migrateMove(moving)
	}
	return record
}

// migrateMove makes one operation of a move and the resize that it serves, as both are one migration.
func (old *format1) migrateMove(move *move1) {
	target := Target{VM: move.VM, Machine: move.Machine}
	for _, op := range old.Operations {
		if op.Kind == Resize && op.Target == target && op.Asked == move.Size && !move.Aborted {
			op.From.Host, op.To.Host = move.From, move.To
			old.Record.Relocation.Begun(move.VM, move.Machine, move.Started)
			return
		}
	}
	old.Operations = append(old.Operations, &Operation{
		Kind: Move, Target: target,
		From: Value{Host: move.From, Size: move.Size}, To: Value{Host: move.To, Size: move.Size},
		Phase: Running, Since: move.Started, Deadline: move.Deadline, Undo: move.Aborted,
	})
}

// migrateRevision keeps an upgrade from looking like an edit, which would end the holds.
func (old *format1) migrateRevision(cluster *policy.Cluster) {
	parts := strings.Fields(old.Revision)
	if old.Owner != cluster.UID || len(parts) == 0 || parts[0] != strconv.FormatInt(cluster.Generation, 10) {
		return
	}
	for _, vm := range cluster.Spec.VMs {
		if state := old.VMs[vm.Name]; state != nil {
			state.Revision = cluster.VMRevision(vm)
		}
	}
	for _, app := range cluster.Apps {
		same := slices.Contains(parts, fmt.Sprintf("%s/%.8s/%d", app.Name, app.UID, app.Generation))
		if state := old.Apps[app.Name]; state != nil && same {
			state.Revision, state.LockedAt = cluster.AppRevision(app), cluster.AppRevision(app)
		}
	}
}

func (old *format1) openTrials(apps []string, trial Trial) {
	for _, name := range apps {
		if state := old.Apps[name]; state != nil {
			state.Trial = new(trial)
		}
	}
}

func (s *step1) restarted() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Requests)), func(r request1) bool { return r.Restarted })
}

// changed names the applications that the step was to put on trial.
func (s *step1) changed(cluster *policy.Cluster) []string {
	apps := slices.Clone(s.Trials)
	for key := range s.Parameters {
		app, _, _ := strings.Cut(key, "/")
		apps = append(apps, app)
	}
	for _, app := range cluster.Apps {
		for _, vm := range app.Spec.VMs {
			if s.VMs[vm].From != s.VMs[vm].To || s.Replicas[vm].To < s.Replicas[vm].From {
				apps = append(apps, app.Name)
			}
		}
	}
	return apps
}

func (old *format1) migrateParameters(cluster *policy.Cluster) {
	for _, app := range cluster.Apps {
		for _, parameter := range app.Parameters {
			change, changing := old.Step.Parameters[app.Name+"/"+parameter.Name]
			if !changing || old.Apps[app.Name] == nil {
				continue
			}
			if state := old.Apps[app.Name].Parameters[parameter.Name]; state != nil && state.Tuned != nil {
				old.Operations = append(old.Operations, &Operation{
					Kind: SetParameter, Target: Target{VM: parameter.VM, App: app.Name, Parameter: parameter.Name},
					From: Value{Parameter: change.From}, To: Value{Parameter: *state.Tuned},
					Phase: Running, Since: old.Step.Started, Deadline: old.Step.Deadline, Undo: change.Returns,
				})
			}
		}
	}
}

func (old *format1) migrateSizes() {
	step := old.Step
	for name, resize := range step.VMs {
		if state := old.VMs[name]; state != nil {
			state.Tuned, state.Former, state.Unmade = &resize.To, &resize.From, true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(step.Requests)) {
		request := step.Requests[key]
		vm, machine, _ := strings.Cut(key, "/")
		if old.VMs[vm] == nil {
			continue
		}
		old.VMs[vm].Unmade = false
		op := &Operation{
			Kind: Resize, Target: Target{VM: vm, Machine: machine},
			From: Value{Size: request.Size}, To: Value{Size: request.Size}, Asked: request.Size,
			Phase: Running, Since: request.At, Deadline: step.Deadline,
		}
		if resize, resizing := step.VMs[vm]; resizing {
			op.From.Size = resize.From
		}
		if restart := step.Restart; restart != nil && restart.VM == vm && restart.Machine == machine {
			// The platform may not have been asked yet. If it has, the machine's boot shows it.
			op.Kind, op.Phase, op.Boot, op.ForParameters = Restart, Admitted, restart.Boot, request.ForParameters
		} else if request.Restarted {
			continue
		}
		old.Operations = append(old.Operations, op)
	}
}

func (old *format1) migrateReplicas() {
	step := old.Step
	for _, name := range slices.Sorted(maps.Keys(step.Replicas)) {
		counts, state := step.Replicas[name], old.VMs[name]
		if state == nil {
			continue
		}
		// Planning a change cleared the count of any earlier one.
		state.Scale.Changed = true
		if state.Scale.Count == counts.To {
			old.Operations = append(old.Operations, &Operation{
				Kind: Scale, Target: Target{VM: name},
				From: Value{Replicas: counts.From}, To: Value{Replicas: counts.To},
				Phase: Running, Since: step.Started, Deadline: step.Deadline,
			})
		}
	}
}
