package policy

import (
	"fmt"

	"cotuner.io/cotuner/internal/prometheus"
)

// Fitted returns the cluster with an interval that is long enough to measure in, at the given cadence.
func (c *Cluster) Fitted(cadence prometheus.Cadence) *Cluster {
	if cadence == c.Cadence {
		return c
	}
	fitted := *c
	fitted.Cadence = cadence
	fitted.Interval = max(c.Spec.Interval.Duration, c.Settle+cadence.Window()+cadence.Delay)
	return &fitted
}

// Lengthened says why the interval is longer than the spec's. It is empty if it is not.
func (c *Cluster) Lengthened() string {
	if c.Cadence == (prometheus.Cadence{}) || c.Interval <= c.Spec.Interval.Duration {
		return ""
	}
	return fmt.Sprintf("intervals take %s instead of %s, as samples are %s apart and may take %s to arrive",
		c.Interval, c.Spec.Interval.Duration, c.Cadence.Scrape, c.Cadence.Delay)
}
