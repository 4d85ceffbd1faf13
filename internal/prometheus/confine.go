package prometheus

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"cotuner.io/cotuner/internal/fault"
)

// defaultNamespaceLabel is the one that Prometheus's Kubernetes set-ups give to every series.
const defaultNamespaceLabel = "namespace"

// Confined returns sources that keep every query to the series of its Namespace. A query may also name its namespace
// with one of the given labels, beside those of the source's own settings.
func (s Sources) Confined(namespaceLabels ...string) Sources {
	confined := Sources{}
	for name, source := range s {
		confined[name] = &Source{
			server: source.server, namespaceLabels: slices.Concat(source.namespaceLabels, namespaceLabels), confined: true,
		}
	}
	return confined
}

// confine has every selector require one of the labels to be the namespace. It adds the first label to those that
// do not yet.
func confine(query parser.Expr, namespace string, namespaceLabels []string) (err error) {
	if namespace == "" {
		return fault.New(fault.BadQuery, "the query belongs to no namespace, and tenancy is on")
	}
	each(query, func(call *parser.Call, _ []parser.Node) {
		if call.Func.Name == "info" {
			err = fault.New(fault.BadQuery, "info() reads series that the query does not name, "+
				"which tenancy forbids; join with target_info instead")
		}
	})
	own := labels.MustNewMatcher(labels.MatchEqual, namespaceLabels[0], namespace)
	isOwn := func(m *labels.Matcher) bool {
		return m.Type == labels.MatchEqual && m.Value == namespace && slices.Contains(namespaceLabels, m.Name)
	}
	isForeign := func(m *labels.Matcher) bool { return m.Name == own.Name && !m.Matches(namespace) }
	each(query, func(selector *parser.VectorSelector, _ []parser.Node) {
		if slices.ContainsFunc(selector.LabelMatchers, isOwn) {
			return
		}
		if i := slices.IndexFunc(selector.LabelMatchers, isForeign); i >= 0 {
			err = fault.New(fault.BadQuery, "the query asks for %.100s, but with tenancy on it may read only "+
				"series with %s; the administrator can allow other labels with the source's namespace_labels",
				selector.LabelMatchers[i], own)
		}
		selector.LabelMatchers = append(selector.LabelMatchers, own)
	})
	return err
}
