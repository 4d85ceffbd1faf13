package sim

import (
	"fmt"
	"maps"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// machines is the platform under a scenario. It refuses whole any configuration that breaks a rule.
type machines struct {
	scenario *Scenario
	config   tuner.Config
	booted   map[string]resources.Size
	// restarted names the VMs that the last change restarted.
	restarted []string
}

func newMachines(s *Scenario) *machines {
	return &machines{scenario: s, config: s.Initial.Clone(), booted: maps.Clone(s.Initial.VMs)}
}

func (m *machines) limits() map[string]tuner.Limits {
	if !m.scenario.KubeVirt {
		return nil
	}
	limits := make(map[string]tuner.Limits, len(m.config.VMs))
	for _, vm := range m.scenario.Problem.VMs {
		boot := Boot{Size: m.booted[vm.Name], Ceiling: resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max}}
		limits[vm.Name] = KubeVirt.Limits(m.config.VMs[vm.Name], boot)
	}
	return limits
}

func (m *machines) apply(answer tuner.Config, mayRestart bool) error {
	m.restarted = nil
	next := m.config.Clone()
	maps.Copy(next.VMs, answer.VMs)
	for app, values := range next.Parameters {
		maps.Copy(values, answer.Parameters[app])
	}
	if err := m.checkGrids(next); err != nil {
		return err
	}
	if err := m.checkPools(next); err != nil {
		return err
	}
	restarts := m.restartsFor(next)
	if len(restarts) > 0 && !mayRestart {
		return fmt.Errorf("%s would restart outside a restart window", restarts[0])
	}
	for _, vm := range restarts {
		m.booted[vm] = next.VMs[vm]
	}
	m.config, m.restarted = next, restarts
	return nil
}

func (m *machines) checkGrids(next tuner.Config) error {
	allowed := func(r resources.Range, from, to int64) bool {
		return to == from || r.Floor(to) == to
	}
	for _, vm := range m.scenario.Problem.VMs {
		from, to := m.config.VMs[vm.Name], next.VMs[vm.Name]
		valid := allowed(vm.CPU, from.CPU, to.CPU) && allowed(vm.Memory, from.Memory, to.Memory)
		if len(vm.Shapes) > 0 {
			valid = to == from || slices.Contains(vm.Shapes, to)
		}
		if !valid {
			return fmt.Errorf("%s cannot have %dm and %d MiB", vm.Name, to.CPU, to.Memory)
		}
	}
	for _, app := range m.scenario.Problem.Apps {
		for _, p := range app.Parameters {
			if to := next.Parameters[app.Name][p.Name]; !allowed(p.Range, m.config.Parameters[app.Name][p.Name], to) {
				return fmt.Errorf("%s of %s cannot be %d", p.Name, app.Name, to)
			}
		}
	}
	return nil
}

// checkPools lets a pool that is already overfull stay so, but not grow.
func (m *machines) checkPools(next tuner.Config) error {
	overfills := func(capacity, from, to int64) bool { return capacity > 0 && to > max(capacity, from) }
	for _, pool := range m.scenario.Problem.Pools {
		from, to := Total(m.config, pool.VMs), Total(next, pool.VMs)
		if overfills(pool.Capacity.CPU, from.CPU, to.CPU) || overfills(pool.Capacity.Memory, from.Memory, to.Memory) {
			return fmt.Errorf("%s cannot hold %dm and %d MiB", pool.Name, to.CPU, to.Memory)
		}
	}
	return nil
}

func (m *machines) restartsFor(next tuner.Config) []string {
	var vms []string
	for vm, limits := range m.limits() {
		if !limits.Live.Holds(next.VMs[vm]) {
			vms = append(vms, vm)
		}
	}
	for _, app := range m.scenario.Problem.Apps {
		for _, p := range app.Parameters {
			if p.NeedsRestart && next.Parameters[app.Name][p.Name] != m.config.Parameters[app.Name][p.Name] {
				vms = append(vms, p.VM)
			}
		}
	}
	slices.Sort(vms)
	return slices.Compact(vms)
}

// Total sums the sizes of some VMs.
func Total(config tuner.Config, vms []string) resources.Size {
	var total resources.Size
	for _, vm := range vms {
		total = total.Plus(config.VMs[vm])
	}
	return total
}
