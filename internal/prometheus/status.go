package prometheus

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// StatusLabels are those under which well-known proxies and libraries give a request's HTTP status.
var StatusLabels = []string{
	"code", "status", "response_code", "status_code", "http_response_status_code", "http_status_code",
}

// zeroAbsentStatuses makes the share of some statuses in all requests 0 while no request has had one of them,
// as such a series appears only with its first request. A misspelt metric or label still gives nothing, because
// the zero is taken from the series that have the label.
func zeroAbsentStatuses(query parser.Expr) {
	each(query, func(ratio *parser.BinaryExpr, _ []parser.Node) {
		part, whole := summedSeries(ratio.LHS), summedSeries(ratio.RHS)
		if ratio.Op != parser.DIV || part == nil || whole == nil {
			return
		}
		anyStatus, narrower := withAnyStatus(part.LabelMatchers, whole.LabelMatchers)
		if !narrower {
			return
		}
		copied, err := promQL.ParseExpr(ratio.LHS.String())
		if err != nil {
			return
		}
		summedSeries(copied).LabelMatchers = anyStatus
		zero := &parser.BinaryExpr{Op: parser.MUL, LHS: &parser.NumberLiteral{}, RHS: copied}
		ratio.LHS = &parser.ParenExpr{Expr: &parser.BinaryExpr{Op: parser.LOR, LHS: ratio.LHS, RHS: zero}}
	})
}

// summedSeries returns the selector of an expression such as sum(rate(a[1m])), or nil.
func summedSeries(expression parser.Expr) *parser.VectorSelector {
	switch node := expression.(type) {
	case *parser.ParenExpr:
		return summedSeries(node.Expr)
	case *parser.AggregateExpr:
		call, isCall := node.Expr.(*parser.Call)
		if node.Op != parser.SUM || !isCall || len(call.Args) != 1 {
			return nil
		}
		if matrix, isMatrix := call.Args[0].(*parser.MatrixSelector); isMatrix {
			vector, _ := matrix.VectorSelector.(*parser.VectorSelector)
			return vector
		}
	}
	return nil
}

// withAnyStatus widens a part to every status. narrower is false unless the status is all that sets it off from
// the whole.
func withAnyStatus(part, whole []*labels.Matcher) (widened []*labels.Matcher, narrower bool) {
	for _, matcher := range part {
		switch {
		case slices.ContainsFunc(whole, func(m *labels.Matcher) bool { return m.String() == matcher.String() }):
			widened = append(widened, matcher)
		case slices.Contains(StatusLabels, matcher.Name):
			widened, narrower = append(widened, labels.MustNewMatcher(labels.MatchNotEqual, matcher.Name, "")), true
		default:
			return nil, false
		}
	}
	return widened, narrower
}
