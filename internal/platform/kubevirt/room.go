package kubevirt

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// addRoomRules asks what the scheduler would. A live resize needs another node for a second pod of the
// whole new size. A restart frees the present pod, but a VM that cannot migrate may be tied to its node.
func (s *state) addRoomRules(r *rules, desiredSize resources.Size) {
	launcher := s.pods.launcher(s.vmi)
	need, restated, admits := s.footprint(launcher, live), s.footprint(launcher, restart), s.admission(launcher)
	repelled, repelledByItself := s.antiAffinity()
	elsewhere, afterRestart := noSize, noSize
	others := 0
	for i := range s.nodes {
		node := &s.nodes[i]
		if !admits(node) || repelled.covers(node) {
			continue
		}
		own := node.Name == s.vmi.Status.NodeName
		capacity := amountsOf(node.Status.Allocatable)
		free := s.freeOn(node)
		if own {
			free = free.plus(1, launcher.takes)
		}
		free[cpuLimit], free[memoryLimit] = unbounded, unbounded
		room := func(need footprint) resources.Span {
			span := need.within(free, desiredSize)
			// A node takes ten vCPUs for each of its CPUs, but one guest gains nothing from more than it has.
			span.Ceiling.CPU = min(span.Ceiling.CPU, max(capacity[cpuRequest], s.size.CPU))
			return span
		}
		if own || s.vmi.IsMigratable() {
			afterRestart = closer(desiredSize, afterRestart, room(restated))
		}
		if !own && !repelledByItself.covers(node) {
			elsewhere = closer(desiredSize, elsewhere, room(need))
			others++
		}
	}

	if others == 0 {
		r.add(live, noSize, fault.New("NoOtherNode",
			"a live resize moves the VM, and no other node is open to it; "+
				"check its nodeSelector, affinity and tolerations and the anti-affinity of other pods, "+
				"or add or uncordon a node"))
	} else {
		r.add(live, elsewhere,
			fault.New(fault.NoRoom, "a live resize moves the VM, and other nodes have room for %s; "+
				"free or add capacity", describe(elsewhere, desiredSize)))
	}
	r.add(restart, afterRestart,
		fault.New(fault.NoRoom, "after a restart the nodes open to the VM would have room for %s; "+
			"free or add capacity", describe(afterRestart, desiredSize)))
	if s.pods.partial {
		r.add(restart, atMost(s.size), fault.New("RoomUnknown",
			"CoTuner cannot see the pods of other namespaces, so a larger VM might find no node after a restart; "+
				"let it list and watch pods in the whole cluster"))
	}
}

func (s *state) freeOn(node *corev1.Node) amounts {
	return amountsOf(node.Status.Allocatable).plus(-1, s.pods.usedOn(node.Name))
}

// describe says how much of the desired size a span holds.
func describe(span resources.Span, desiredSize resources.Size) string {
	if span.Ceiling.Memory < 0 {
		return "less than the VM's present size"
	}
	most := span.Ceiling.Min(desiredSize)
	return fmt.Sprintf("only %d CPUs with %s", most.CPU/core, resources.Gi(most.Memory))
}

// closer returns the span that holds more of the desired size in its scarcer resource, and then more of both.
func closer(desiredSize resources.Size, a, b resources.Span) resources.Span {
	shares := func(span resources.Span) (least, sum float64) {
		cpu := float64(span.Ceiling.CPU) / float64(max(desiredSize.CPU, 1))
		memory := float64(span.Ceiling.Memory) / float64(max(desiredSize.Memory, 1))
		return min(cpu, memory), cpu + memory
	}
	leastA, sumA := shares(a)
	leastB, sumB := shares(b)
	if cmp.Or(cmp.Compare(leastA, leastB), cmp.Compare(sumA, sumB)) < 0 {
		return b
	}
	return a
}

// admission returns a test of whether the VM's selectors, node affinity and tolerations let it onto a node.
func (s *state) admission(launcher *pod) func(*corev1.Node) bool {
	selector := labels.Set{virtv1.NodeSchedulable: "true"}
	for _, more := range []map[string]string{
		ptr.Deref(s.config().DeveloperConfiguration, virtv1.DeveloperConfiguration{}).NodeSelectors, launcher.selector,
		s.template.NodeSelector,
	} {
		maps.Copy(selector, more)
	}
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{
		Spec: corev1.PodSpec{NodeSelector: selector, Affinity: s.template.Affinity},
	})
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return func(node *corev1.Node) bool {
		_, tainted := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints,
			s.template.Tolerations, repels, false)
		matches, err := required.Match(node)
		return !node.Spec.Unschedulable && !tainted && matches && err == nil
	}
}
