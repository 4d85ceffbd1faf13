package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// appLabels are those with which a VM says what application it belongs to.
var appLabels = []string{"app", "app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/part-of"}

// unity is how sure it is that some VMs are one application.
type unity int

const (
	doubtful unity = iota
	likely
	certain
)

// identity is what is known of the application that the chosen VMs make up.
type identity struct {
	namespace string
	unity     unity
	// alone means that the namespace has no other VM.
	alone bool
	// names are those of its VMs, their applications and their Services. Other VMs have the foreign ones too.
	names   []string
	foreign sets.Set[string]
	// launchers matches the names of its pods.
	launchers string
}

func (d *Draft) identify(chosen, all []Entry, services []corev1.Service) identity {
	own, foreign := sets.New[string](), sets.New[string]()
	var launchers []string
	for _, entry := range chosen {
		own.Insert(entry.names(services)...)
		launchers = append(launchers, entry.launchers())
	}
	for _, entry := range all {
		isChosen := slices.ContainsFunc(chosen, func(c Entry) bool { return c.Machine == entry.Machine })
		if !isChosen && entry.unusable == "" {
			foreign.Insert(entry.names(services)...)
		}
	}
	return identity{
		namespace: d.Namespace, unity: d.unityOf(chosen), alone: len(foreign) == 0,
		names: sets.List(own), foreign: foreign, launchers: strings.Join(launchers, "|"),
	}
}

// unityOf goes by the VMs' labels, and then by the user's word or the first word of their names.
func (d *Draft) unityOf(vms []Entry) unity {
	if len(vms) == 1 {
		return certain
	}
	values := func(of func(Entry) string) []string {
		found := map[string]bool{}
		for _, vm := range vms {
			found[of(vm)] = true
		}
		return slices.Collect(maps.Keys(found))
	}
	labelled := false
	for _, key := range appLabels {
		found := values(func(vm Entry) string { return vm.label(key) })
		if len(found) == 1 && found[0] != "" {
			return certain
		}
		labelled = labelled || len(found) > 1
	}
	stems := values(func(vm Entry) string { return strings.Split(vm.Machine, "-")[0] })
	// Whoever names VMs or sets their SLO has one application in mind.
	if len(d.VMs) > 0 || !labelled && (len(stems) == 1 || d.SLO > 0) {
		return likely
	}
	return doubtful
}

func (e Entry) label(key string) string {
	if value, found := e.labels[key]; found {
		return value
	}
	return e.podLabels[key]
}

// names are those that a VM's series could go by.
func (e Entry) names(services []corev1.Service) []string {
	names := []string{e.Machine}
	for _, key := range appLabels {
		if value := e.label(key); value != "" {
			names = append(names, value)
		}
	}
	pod := labels.Merge(e.podLabels, labels.Set{"vm.kubevirt.io/name": e.Machine})
	for _, service := range services {
		if selector := service.Spec.Selector; len(selector) > 0 && labels.SelectorFromSet(selector).Matches(pod) {
			names = append(names, service.Name)
		}
	}
	return names
}

func (e Entry) launchers() string {
	name := strings.ReplaceAll(e.Machine, ".", "[.]")
	if e.Target().Pool != "" {
		name += "-[0-9]+"
	}
	return "virt-launcher-" + name + "-[a-z0-9]{5}"
}

// narrow returns the parts of a namespace's series that go by one of the application's names,
// and whether one of those is another VM's too.
func (id identity) narrow(p *prober, series Series) (parts []Series, shared bool) {
	for _, label := range series.ownerLabels() {
		// OTLP puts a service's namespace before its name.
		if !p.exists(series.and(label, "=~", "("+id.namespace+"/)?("+strings.Join(id.names, "|")+")")) {
			continue
		}
		for _, name := range id.names {
			for _, value := range []string{name, id.namespace + "/" + name} {
				if part := series.and(label, "=", value); p.exists(part) {
					parts, shared = append(parts, part), shared || id.foreign.Has(name)
				}
			}
		}
		return parts, shared
	}
	// Istio's series of a pod may be of the requests that it makes.
	if part := series.and("pod", "=~", id.launchers); series.Histogram != istio && p.exists(part) {
		return []Series{part}, false
	}
	return nil, false
}

// ownSeries picks the application's own among the namespace's series, or asks for it.
func (d *Draft) ownSeries(p *prober, found []Series) (Series, error) {
	if d.identity.unity == doubtful {
		return Series{}, fmt.Errorf("nothing shows that these VMs are one application; run init for each, "+
			"with the names of its VMs or --selector, or give --matchers for its part of %s", found[0])
	}
	for _, series := range found {
		switch parts, shared := d.identity.narrow(p, series); {
		case len(parts) > 1:
			return Series{}, fmt.Errorf("both %s and %s are of these VMs; "+
				"give --matchers for the one that users wait for", parts[0], parts[1])
		case shared:
			return Series{}, fmt.Errorf("%s is of other VMs too; take them all, or give --matchers", parts[0])
		case len(parts) == 1 && p.mixedBy(parts[0]) == "":
			if d.identity.unity == likely {
				d.Assumed = fmt.Sprintf("%s is taken to be of all these VMs, though no label joins them", parts[0])
			}
			if series.unplaced {
				d.Assumed = fmt.Sprintf("%s is taken to be of these VMs, though it names no namespace", parts[0])
			}
			return parts[0], nil
		}
	}
	for _, series := range found {
		if label := p.mixedBy(series); label != "" {
			return Series{}, fmt.Errorf("%s is of several applications, and none is named after these VMs, "+
				"their labels or their Services; give --matchers '%s, %s=\"NAME\"'", series, series.Matchers, label)
		}
	}
	if !d.identity.alone {
		return Series{}, fmt.Errorf("%s may be of other VMs of the namespace; if it is of these, give --matchers '%s'",
			found[0], found[0].Matchers)
	}
	d.Assumed = fmt.Sprintf("%s is taken to be of these VMs, as the namespace has no other VM or application", found[0])
	return found[0], nil
}
