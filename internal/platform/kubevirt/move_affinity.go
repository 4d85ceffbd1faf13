package kubevirt

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
)

// neighbourhood finds the pods that a VM's pod has rules with. The pod index keeps no rules, so it asks
// the API server, once for each namespace and selector.
type neighbourhood struct {
	platform *Platform
	// movable names the VMIs that are being placed together.
	movable map[types.UID]types.NamespacedName
	listed  map[podQuery][]corev1.Pod
	// domains holds each node's value of a topology key.
	domains map[string]map[string]string
}

type podQuery struct{ namespace, selector string }

func newNeighbourhood(p *Platform) *neighbourhood {
	return &neighbourhood{
		p, map[types.UID]types.NamespacedName{}, map[podQuery][]corev1.Pod{}, map[string]map[string]string{},
	}
}

func (n *neighbourhood) list(ctx context.Context, query podQuery) ([]corev1.Pod, error) {
	if pods, listed := n.listed[query]; listed {
		return pods, nil
	}
	pods, err := n.platform.pods.client.Pods(query.namespace).List(ctx,
		metav1.ListOptions{LabelSelector: query.selector, FieldSelector: placedPods})
	if err != nil {
		return nil, err
	}
	n.listed[query] = pods.Items
	return pods.Items, nil
}

// ties are the rules between one VM and other pods.
type ties struct {
	// avoided holds the domains that the VM must stay out of, and kept the node labels that it must not lose.
	avoided domains
	kept    labels.Set
	bonds   []platform.Bond
}

func (t ties) allow(node *corev1.Node) bool {
	return !t.avoided.covers(node) && t.kept.AsSelectorPreValidated().Matches(labels.Set(node.Labels))
}

// ties reads the required rules of the VM's pod, and those that the pods of its namespace have about it.
// VMs move one at a time, so an affinity or a spread is kept by staying in the present domain.
func (n *neighbourhood) ties(ctx context.Context, s *state, home *corev1.Node) (ties, error) {
	t := ties{avoided: domains{}, kept: labels.Set{}}
	pods, err := n.list(ctx, podQuery{namespace: s.vm.Namespace})
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
		return vmiOf(&pod) == s.vmi.UID && pod.Spec.NodeName == home.Name
	})
	if i < 0 {
		return t, err
	}
	own := &pods[i]
	keep := func(key string) {
		if value, labelled := home.Labels[key]; labelled {
			t.kept[key] = value
		}
	}
	// The template's rules reach the next pod even if the present one lacks them.
	attracting, repelling := requiredTerms(own.Spec.Affinity, s.template.Affinity)
	for _, term := range attracting {
		keep(term.TopologyKey)
	}
	for _, spread := range own.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			keep(spread.TopologyKey)
		}
	}
	for _, term := range repelling {
		repelled, err := n.selected(ctx, own, term)
		if err != nil {
			return t, err
		}
		for _, other := range repelled {
			n.part(&t, s, other, term.TopologyKey)
		}
	}
	for i := range pods {
		other := &pods[i]
		attracting, repelling := requiredTerms(other.Spec.Affinity)
		for _, term := range attracting {
			if selects(other, term, own) &&
				n.domainsOf(s, term.TopologyKey)[other.Spec.NodeName] == home.Labels[term.TopologyKey] {
				keep(term.TopologyKey)
			}
		}
		for _, term := range repelling {
			if selects(other, term, own) {
				n.part(&t, s, other, term.TopologyKey)
			}
		}
	}
	return t, nil
}

// part keeps a VM out of a pod's domain. The VM's own pod counts, as it is still there while the next is scheduled.
func (n *neighbourhood) part(t *ties, s *state, other *corev1.Pod, key string) {
	values := n.domainsOf(s, key)
	if name, movable := n.movable[vmiOf(other)]; movable && vmiOf(other) != s.vmi.UID {
		t.bonds = append(t.bonds, platform.Bond{Other: name, Topology: key, Domains: values})
	} else if value, labelled := values[other.Spec.NodeName]; labelled {
		t.avoided[key] = t.avoided[key].Union(sets.New(value))
	}
}

func (n *neighbourhood) domainsOf(s *state, key string) map[string]string {
	if n.domains[key] == nil {
		n.domains[key] = map[string]string{}
		for i := range s.nodes {
			if value, labelled := s.nodes[i].Labels[key]; labelled {
				n.domains[key][s.nodes[i].Name] = value
			}
		}
	}
	return n.domains[key]
}

// selected returns the pods that a term of the owner's names.
func (n *neighbourhood) selected(
	ctx context.Context, owner *corev1.Pod, term corev1.PodAffinityTerm,
) ([]*corev1.Pod, error) {
	query := podQuery{namespace: owner.Namespace}
	if term.LabelSelector != nil && (term.NamespaceSelector != nil || len(term.Namespaces) > 0) {
		query = podQuery{selector: selectorOf(term).String()}
	}
	pods, err := n.list(ctx, query)
	var found []*corev1.Pod
	for i := range pods {
		if selects(owner, term, &pods[i]) {
			found = append(found, &pods[i])
		}
	}
	return found, err
}

// selects takes a namespace selector to match every namespace, which errs towards keeping the rule.
func selects(owner *corev1.Pod, term corev1.PodAffinityTerm, pod *corev1.Pod) bool {
	reaches := term.NamespaceSelector != nil || slices.Contains(term.Namespaces, pod.Namespace) ||
		len(term.Namespaces) == 0 && pod.Namespace == owner.Namespace
	return reaches && selectorOf(term).Matches(labels.Set(pod.Labels))
}

func selectorOf(term corev1.PodAffinityTerm) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	if err != nil {
		// No pod with such a term can be created.
		return labels.Everything()
	}
	return selector
}

func requiredTerms(affinities ...*corev1.Affinity) (attracting, repelling []corev1.PodAffinityTerm) {
	for _, affinity := range affinities {
		if affinity != nil {
			near := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{})
			apart := ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
			attracting = append(attracting, near.RequiredDuringSchedulingIgnoredDuringExecution...)
			repelling = append(repelling, apart.RequiredDuringSchedulingIgnoredDuringExecution...)
		}
	}
	return attracting, repelling
}

func vmiOf(pod *corev1.Pod) types.UID { return types.UID(pod.Labels[virtv1.CreatedByLabel]) }

// lookAround finds the pods of any kind that the VM's own anti-affinity keeps it from. The cache has the labels only of
// VMs' pods.
func (s *state) lookAround(ctx context.Context, around *neighbourhood) error {
	if _, repelling := requiredTerms(s.template.Affinity); len(repelling) == 0 || s.vmi == nil {
		return nil
	}
	home := s.node(s.vmi.Status.NodeName)
	if home == nil {
		return nil
	}
	ties, err := around.ties(ctx, s, home)
	s.avoided = ties.avoided
	return err
}
