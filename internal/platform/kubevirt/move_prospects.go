package kubevirt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Prospects implements platform.Mover.
func (p *Platform) Prospects(ctx context.Context, wishes []platform.Wish) ([]platform.Prospect, error) {
	states := make([]*state, len(wishes))
	around := newNeighbourhood(p)
	for i, wish := range wishes {
		s, err := p.load(ctx, p.cached, wish.Machine.NamespacedName, wish.Machine.Target)
		if err != nil {
			return nil, explain(err)
		}
		states[i] = s
		if s.vmi != nil {
			around.movable[s.vmi.UID] = wish.Machine.NamespacedName
		}
	}
	prospects := make([]platform.Prospect, len(wishes))
	for i, s := range states {
		var err error
		if prospects[i], err = s.prospect(ctx, around, s.grantable(wishes[i].Size)); err != nil {
			return nil, explain(err)
		}
	}
	return prospects, nil
}

// grantable is as much of a desired size as every rule but room allows live.
func (s *state) grantable(desiredSize resources.Size) resources.Size {
	desiredSize = desiredSize.Max(s.size)
	if desiredSize == s.size {
		return desiredSize
	}
	desiredSize.CPU = s.sockets().Ceil(desiredSize.CPU)
	others := slices.DeleteFunc(s.rules(desiredSize), func(r rule) bool { return r.why.Reason == fault.NoRoom })
	return desiredSize.Min(others.reach(live, s.size, s.liveStep()).Ceiling)
}

func (s *state) prospect(ctx context.Context, around *neighbourhood, size resources.Size) (platform.Prospect, error) {
	prospect := platform.Prospect{Size: size, GrowsByMoving: true, Deadline: s.deadline(), Pinned: s.pinned(size)}
	if s.vmi == nil {
		return prospect, nil
	}
	launcher := s.pods.launcher(s.vmi)
	needs := s.footprint(launcher, live).at(size)
	prospect.Holds, prospect.Needs = launcher.takes.size(), needs.size()
	home := s.node(s.vmi.Status.NodeName)
	if home == nil {
		prospect.Pinned = cmp.Or(prospect.Pinned, fault.New("NodeGone", "the VM's node is gone"))
		return prospect, nil
	}
	// A VM that stays still repels others, so its bonds count.
	ties, err := around.ties(ctx, s, home)
	prospect.Bonds = ties.bonds
	if err != nil || prospect.Pinned != nil {
		return prospect, err
	}

	admits, sameCPU := s.admission(launcher), s.hostModel(launcher, home)
	for i := range s.nodes {
		node := &s.nodes[i]
		free := s.freeOn(node)
		// CPU and memory are the planner's to find. It knows nothing of the rest.
		free[cpuRequest], free[memoryRequest] = unbounded, unbounded
		if node != home && node.Labels[corev1.LabelHostname] != "" && admits(node) &&
			sameCPU.Matches(labels.Set(node.Labels)) &&
			ties.allow(node) && free.covers(needs) {
			prospect.Targets = append(prospect.Targets, node.Name)
		}
	}
	slices.Sort(prospect.Targets)
	return prospect, nil
}

// pinned says why the VM cannot migrate now, if it cannot.
func (s *state) pinned(size resources.Size) *platform.Refusal {
	if progress, detail := s.power(); progress != platform.Settled {
		return fault.New(fault.NotRunning, "%s; CoTuner moves only VMs that run", detail)
	}
	if detail := s.transition(); detail != "" {
		return fault.New("ChangeInProgress", "%s; wait for that to finish", detail)
	}
	if why := cmp.Or(s.unmigratable(), s.upgrading()); why != nil {
		return why
	}
	if s.pods.launcher(s.vmi).node == "" {
		return fault.New("ChangeInProgress", "the VM's pod has not been seen yet; wait a moment")
	}
	var quotas rules
	s.addQuotaRules(&quotas, size)
	if refusal, refused := errors.AsType[*platform.Refusal](quotas.check(live, size)); refused {
		return refusal
	}
	return nil
}

func (s *state) node(name string) *corev1.Node {
	if i := slices.IndexFunc(s.nodes, func(node corev1.Node) bool { return node.Name == name }); i >= 0 {
		return &s.nodes[i]
	}
	return nil
}

// hostModel selects the nodes that can carry on a guest which took its CPU model from its first node.
// After one migration, the launcher's own selector does that.
func (s *state) hostModel(launcher *pod, home *corev1.Node) labels.Selector {
	if cmp.Or(cpuOf(&s.vmi.Spec.Domain).Model, virtv1.CPUModeHostModel) != virtv1.CPUModeHostModel {
		return labels.Everything()
	}
	for key := range launcher.selector {
		if strings.HasPrefix(key, virtv1.SupportedHostModelMigrationCPU) {
			return labels.Everything()
		}
	}
	needed := labels.Set{}
	for key, value := range home.Labels {
		if model, found := strings.CutPrefix(key, virtv1.HostModelCPULabel); found {
			needed[virtv1.SupportedHostModelMigrationCPU+model] = value
		} else if feature, found := strings.CutPrefix(key, virtv1.HostModelRequiredFeaturesLabel); found {
			needed[virtv1.CPUFeatureLabel+feature] = value
		}
	}
	return needed.AsSelectorPreValidated()
}

// at is what the VM's next pod takes at a size that is not below its present one.
func (f footprint) at(size resources.Size) amounts {
	growth := size.Minus(f.size).Max(resources.Size{})
	return f.base.plus(growth.CPU/core, f.perVCPU).plus(growth.Memory, f.perMiB).plus(min(growth.Memory, 1), f.lift)
}

// covers reports whether a node with these amounts free can take a pod.
func (a amounts) covers(pod amounts) bool {
	for kind := range requestNames {
		if pod[kind] > 0 && pod[kind] > a[kind] {
			return false
		}
	}
	return true
}
