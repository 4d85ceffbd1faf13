package platform

import (
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/prometheus"
)

// Query fills in a query about the machine, which is zero for an application's. The platform's own queries of use
// can be asked of many machines at once.
func (m Machine) Query(text v1alpha1.WindowedQuery, namespace string, window time.Duration) prometheus.Query {
	query := prometheus.Query{Text: string(text), Window: window, Namespace: namespace, VM: m.Name}
	if text == m.Usage.CPU || text == m.Usage.Memory || text == m.Usage.Cache {
		query.By = m.Bulk.By
	}
	return query
}
