package soak

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	countIntervals  = "intervals"
	countKilled     = "operator killed during a step"
	countResizes    = "writes to VMs"
	countRestarts   = "restart requests"
	countParameters = "live writes"
)

// look reads the sizes and values that the API server has.
func (t *tenant) look() {
	var vms virtv1.VirtualMachineList
	var settings corev1.ConfigMap
	must(t.t, t.admin.List(t.t.Context(), &vms, client.InNamespace(t.key("").Namespace)))
	must(t.t, client.IgnoreNotFound(t.admin.Get(t.t.Context(), t.key("settings"), &settings)))
	t.Lock()
	defer t.Unlock()
	t.sizes = map[string]resources.Size{}
	for _, vm := range vms.Items {
		domain := vm.Spec.Template.Spec.Domain
		t.sizes[vm.Name] = resources.Size{CPU: 1000 * int64(domain.CPU.Sockets), Memory: domain.Memory.Guest.Value() >> 20}
	}
	for name, text := range settings.Data {
		t.stored[name], _ = strconv.ParseInt(text, 10, 64)
	}
}

// check holds one reconcile to the rules.
func (t *tenant) check(f *fuse) {
	for _, target := range f.targetWrites {
		switch {
		case strings.HasSuffix(target, "/restart"):
			t.count(countRestarts)
			// A VM that an earlier restart left down is brought back whenever its deadline comes.
			step := t.record.Step
			reviving := step != nil && step.Restart != nil && t.clock.Now().After(step.Deadline) && strings.Contains(target, step.Restart.Machine)
			if now := t.clock.Now(); now.Minute() >= windowMinutes && !reviving {
				t.t.Errorf("%s at %s, outside the window", target, now)
			}
		case strings.Contains(target, "/virtualmachines/"):
			t.count(countResizes)
		}
	}
	if len(f.targetWrites) > 0 {
		t.checkTargets()
	}
	if f.blown && t.record.Step != nil {
		t.count(countKilled)
	}

	before := t.record
	after, err := record.Read(t.t.Context(), t.admin, t.key("soak"))
	if err != nil {
		return
	}
	if t.record = after; after.Intervals < before.Intervals {
		t.t.Errorf("the record went back from interval %d to %d", before.Intervals, after.Intervals)
	}
	if after.Intervals > before.Intervals {
		t.count(countIntervals)
		t.checkDecision()
	}
}

func (t *tenant) checkTargets() {
	totalOf := func() (total resources.Size) {
		for _, size := range t.sizes {
			total = total.Plus(size)
		}
		return total
	}
	before := totalOf()
	t.look()
	if total, most := totalOf(), budget.Max(before); total.Max(most) != most {
		t.t.Errorf("the VMs grew to %+v, over the budget", total)
	}
	for name, size := range t.sizes {
		if !bounds.Holds(size) {
			t.t.Errorf("%s was given %+v", name, size)
		}
	}

	t.Lock()
	defer t.Unlock()
	for _, app := range t.apps {
		stored, size := t.stored[app.parameter], t.sizes[app.vms[0]]
		if stored < leastValue || stored > mostValue {
			t.t.Errorf("%s is stored as %d", app.parameter, stored)
		}
		if size.Memory > 0 && max(stored, app.bootValue)+tuner.DefaultMemoryOverhead > size.Memory {
			t.t.Errorf("%s is stored as %d for a VM of %d MiB", app.parameter, stored, size.Memory)
		}
		// A server that is about to be restarted does not need its present value to fit.
		restarting := t.record.Step != nil && t.record.Step.Restart != nil
		if _, up := t.follow(app); up && !restarting && app.value+tuner.DefaultMemoryOverhead > size.Memory {
			t.t.Errorf("%s runs at %d in a VM of %d MiB", app.parameter, app.value, size.Memory)
		}
	}
}

// checkDecision makes sure that nothing shrinks on unknown data. Silence from a healthy Prometheus is not unknown:
// right after a change it is harm, and the change is undone.
func (t *tenant) checkDecision() {
	step := t.record.Step
	if step == nil || t.broken == "" || t.brokenQuery != " time" && t.broken != fault.Unreachable {
		return
	}
	for name, resize := range step.VMs {
		if resize.To.Max(resize.From) != resize.To {
			t.t.Errorf("%s shrinks from %+v to %+v while queries give %s", name, resize.From, resize.To, t.broken)
		}
	}
	for _, app := range t.apps {
		change, changing := step.Parameters[app.name+"/"+app.parameter]
		if changing && *t.record.Apps[app.name].Parameters[app.parameter].Tuned < change.From {
			t.t.Errorf("%s shrinks from %d while queries give %s", app.parameter, change.From, t.broken)
		}
	}
}
