package history_test

import (
	"slices"
	"testing"
)

func TestAPeakIsNeverUnderstated(t *testing.T) {
	eachRecording(t, func(t *testing.T, seed uint64, r recording) {
		for i := range r.uses {
			for name, peak := range map[string]struct{ got, read float64 }{
				"PeakCPU":  {r.vm[i].PeakCPU, slices.Max(each(r.uses[i], cpuOf))},
				"Memory":   {r.vm[i].Memory, slices.Max(each(r.uses[i], memoryOf))},
				"PeakLoad": {r.app[i].PeakLoad, slices.Max(each(r.services[i], loadOf))},
			} {
				if !(peak.got >= peak.read*(1-1e-6)) {
					t.Errorf("seed %d, hour %d: %s is %v, below a reading of %v", seed, i, name, peak.got, peak.read)
				}
			}
		}
	})
}
