package prometheus

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
)

// queryLabel tells apart the results of queries that are sent as one.
const queryLabel = "cotuner_query"

// labelled gives each series of a query's result the queryLabel.
func labelled(query, value string) string {
	return fmt.Sprintf(`label_replace(%s, %q, %q, %[2]q, ".*")`, query, queryLabel, value)
}

// RangeEach is Range for several queries and many VMs, in one request. Every query must have a By. The result has
// each query's numbers by VM, and lacks a VM that has none.
func (s *Source) RangeEach(
	ctx context.Context, queries []Query, vms []string, steps Steps,
) ([]map[string][]float64, error) {
	text, err := s.union(queries, vms)
	if err != nil {
		return nil, err
	}
	matrix, err := s.askRange(ctx, s.bulk, text, steps)
	if err != nil {
		return nil, err
	}
	results := make([]map[string][]float64, len(queries))
	for i := range results {
		results[i] = map[string][]float64{}
	}
	for _, series := range slices.DeleteFunc(matrix, func(series *model.SampleStream) bool { return series == nil }) {
		i, err := strconv.Atoi(string(series.Metric[queryLabel]))
		if err != nil || i < 0 || i >= len(queries) {
			return nil, fault.New(fault.BadQuery,
				"Prometheus source %q gave series that were not asked for; check what stands in front of it", s.name)
		}
		vm := string(series.Metric[model.LabelName(queries[i].By)])
		results[i][vm], err = splice(model.Matrix{series}, steps)
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s *Source) union(queries []Query, vms []string) (string, error) {
	patterns := make([]string, len(vms))
	for i, vm := range vms {
		pattern, err := Query{VM: vm}.valueOf("vm", true, "=~")
		if err != nil {
			return "", err
		}
		patterns[i] = pattern
	}
	parts := make([]string, len(queries))
	for i, q := range queries {
		q.vms = strings.Join(patterns, "|")
		query, err := s.parse(q)
		if err != nil {
			return "", err
		}
		parts[i] = labelled(query.text, strconv.Itoa(i))
	}
	return strings.Join(parts, " or "), nil
}
