package prometheus

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"cotuner.io/cotuner/internal/fault"
)

// promQL accepts what Prometheus has behind feature flags too, as it is for the server to refuse that.
var promQL = parser.NewParser(parser.Options{
	EnableExperimentalFunctions: true, ExperimentalDurationExpr: true,
	EnableExtendedRangeSelectors: true, EnableBinopFillModifiers: true,
})

// parsed is a query that is ready to be sent.
type parsed struct {
	// text is printed from the syntax tree, so the server reads nothing that the parser did not.
	text string
	// windowed are the selectors that it reads over its window.
	windowed []selector
}

// parse is the only way from a Query to the server.
func (s *Source) parse(q Query) (parsed, error) {
	text, err := q.expand()
	if err != nil {
		return parsed{}, err
	}
	expression, err := promQL.ParseExpr(text)
	if err != nil {
		return parsed{}, fault.New(fault.BadQuery, "the query is not valid PromQL: %.200s", err)
	}
	switch expression.Type() {
	case parser.ValueTypeString:
		return parsed{}, fault.New(fault.BadQuery, "the query gives a string, not a number; remove the quotes around it")
	case parser.ValueTypeMatrix:
		return parsed{}, fault.New(fault.BadQuery,
			"the query gives a range of samples; reduce it to a number, as with rate or avg_over_time")
	default:
	}
	if s.confined && !q.AllNamespaces {
		if err := confine(expression, q.Namespace, s.namespaceLabels); err != nil {
			return parsed{}, err
		}
	}
	windowed := windowedSelectors(expression, q.Window.Truncate(time.Millisecond))
	zeroAbsentStatuses(expression)
	return parsed{expression.String(), windowed}, nil
}

// each yields the nodes of one type, each with its ancestors from the root down.
func each[T parser.Node](root parser.Node, visit func(node T, ancestors []parser.Node)) {
	parser.Inspect(root, func(node parser.Node, ancestors []parser.Node) error {
		if wanted, ok := node.(T); ok {
			visit(wanted, ancestors)
		}
		return nil
	})
}

// selector is a part of a query that reads series.
type selector struct {
	series string
	offset time.Duration
	// inSubquery selectors look back past the window, so their samples may rightly be far apart.
	inSubquery bool
	// needsTwo means that a series with one sample drops out of the answer, without a warning.
	needsTwo bool
}

// comparingSamples are the functions that give nothing for one sample.
var comparingSamples = []string{
	"rate", "irate", "increase", "delta", "idelta", "deriv", "predict_linear", "double_exponential_smoothing",
}

// windowedSelectors finds those that are read over the window, directly or by a subquery, at a time that follows
// the query's.
func windowedSelectors(query parser.Expr, window time.Duration) (found []selector) {
	each(query, func(vector *parser.VectorSelector, ancestors []parser.Node) {
		series := parser.VectorSelector{Name: vector.Name, LabelMatchers: vector.LabelMatchers}
		s := selector{series: series.String(), offset: vector.OriginalOffset}
		pinned := vector.Timestamp != nil || vector.StartOrEnd != 0 || vector.OriginalOffsetExpr != nil
		var function string
		var direct bool
		for _, ancestor := range ancestors {
			switch node := ancestor.(type) {
			case *parser.Call:
				function = node.Func.Name
			case *parser.MatrixSelector:
				direct = node.Range == window
			case *parser.SubqueryExpr:
				s.inSubquery = s.inSubquery || node.Range == window
				s.offset += node.OriginalOffset
				pinned = pinned || node.Timestamp != nil || node.StartOrEnd != 0 || node.OriginalOffsetExpr != nil
			}
		}
		s.needsTwo = direct && slices.Contains(comparingSamples, function)
		if window > 0 && (direct || s.inSubquery) && !pinned && !slices.Contains(found, s) {
			found = append(found, s)
		}
	})
	return found
}

// latest reads each series' latest sample, unless it is marked stale.
func (s selector) latest() string { return s.series + s.modifier() }

// over applies a function to the samples of the given time.
func (s selector) over(function string, d time.Duration) string {
	return function + "(" + s.series + "[" + duration(d) + "]" + s.modifier() + ")"
}

func (s selector) sampledWithin(d time.Duration) string { return s.over("last_over_time", d) }

func (s selector) modifier() string {
	switch {
	case s.offset > 0:
		return " offset " + model.Duration(s.offset).String()
	case s.offset < 0:
		return " offset -" + model.Duration(-s.offset).String()
	}
	return ""
}
