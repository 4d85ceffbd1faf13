package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// domains is a set of topology domains, such as hosts and zones: the values of each node label.
type domains map[string]sets.Set[string]

func (d domains) covers(node *corev1.Node) bool {
	for key, values := range d {
		if value, labelled := node.Labels[key]; labelled && values.Has(value) {
			return true
		}
	}
	return false
}

// add puts in the domain of a node, which may be nil.
func (d domains) add(key string, node *corev1.Node) {
	if node == nil {
		return
	}
	if value, labelled := node.Labels[key]; labelled {
		d[key] = d[key].Union(sets.New(value))
	}
}

// repulsion is one term of a pod's required anti-affinity.
type repulsion struct {
	selector labels.Selector
	key      string
	// namespaces are those that it reaches. A namespace selector is taken to match all, which errs towards the rule.
	namespaces []string
}

func repulsionsOf(namespace string, affinity *corev1.Affinity) []repulsion {
	_, terms := requiredTerms(affinity)
	var found []repulsion
	for _, term := range terms {
		namespaces := term.Namespaces
		if term.NamespaceSelector != nil {
			namespaces = []string{metav1.NamespaceAll}
		} else if len(namespaces) == 0 {
			namespaces = []string{namespace}
		}
		found = append(found, repulsion{selector: selectorOf(term), key: term.TopologyKey, namespaces: namespaces})
	}
	return found
}

func (r repulsion) repels(namespace string, podLabels labels.Set) bool {
	reaches := slices.Contains(r.namespaces, namespace) || slices.Contains(r.namespaces, metav1.NamespaceAll)
	return reaches && r.selector.Matches(podLabels)
}

// repellers holds the pods that have a required anti-affinity, by each namespace that it reaches.
type repellers map[string]map[types.NamespacedName]*pod

func (all repellers) add(p *pod) {
	for _, term := range p.repulsions {
		for _, namespace := range term.namespaces {
			if all[namespace] == nil {
				all[namespace] = map[types.NamespacedName]*pod{}
			}
			all[namespace][types.NamespacedName{Namespace: p.Namespace, Name: p.Name}] = p
		}
	}
}

func (all repellers) remove(p *pod) {
	for _, term := range p.repulsions {
		for _, namespace := range term.namespaces {
			delete(all[namespace], types.NamespacedName{Namespace: p.Namespace, Name: p.Name})
			if len(all[namespace]) == 0 {
				delete(all, namespace)
			}
		}
	}
}

// antiAffinity returns where required anti-affinity keeps the VM from going, because of other pods and because of
// its own present one. That is any pod's against the VM, and the VM's against the other VMs of its namespace.
func (s *state) antiAffinity() (others, itself domains) {
	others, itself = domains{}, domains{}
	keepFrom := func(other *pod, key string) {
		if other.vmi() == s.vmi.UID {
			itself.add(key, s.node(other.node))
		} else {
			others.add(key, s.node(other.node))
		}
	}
	namespace, own := s.vm.Namespace, s.pods.launcher(s.vmi).Labels
	for _, other := range s.pods.repellersOf(namespace) {
		for _, term := range other.repulsions {
			if term.repels(namespace, own) {
				keepFrom(other, term.key)
			}
		}
	}
	for _, term := range repulsionsOf(namespace, s.template.Affinity) {
		for _, launcher := range s.pods.launchersIn(namespace) {
			if term.repels(namespace, launcher.Labels) {
				keepFrom(launcher, term.key)
			}
		}
	}
	for key, values := range s.avoided {
		itself[key] = itself[key].Union(values)
	}
	return others, itself
}
