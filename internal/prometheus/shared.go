package prometheus

import (
	"context"
	"time"

	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
)

// everyVM fills $vm in a query about a whole namespace.
const everyVM = ".+"

// question is a query without its VM, and a time in milliseconds.
type question struct {
	query Query
	at    int64
}

// sharedAnswer is what one query gives for every VM of a namespace.
type sharedAnswer struct {
	values map[string]float64
	flaws  map[string]flaws
}

// share returns the answer for the whole namespace. It returns nil and no error if the VM is to be asked about
// alone. The first VM always is, so that a question which no other shares costs no more than itself.
func (s *Source) share(ctx context.Context, q Query, at time.Time) (*sharedAnswer, error) {
	if q.By == "" {
		return nil, nil
	}
	vm := q.VM
	q.VM, q.vms = "", everyVM
	asked := s.shared.find(question{q, at.UnixMilli()}, vm)
	if asked.first == vm {
		return nil, nil
	}
	answer, err := asked.get(ctx, func(ctx context.Context) (*sharedAnswer, error) { return s.askAll(ctx, q, at) })
	switch reason := fault.ReasonOf(err); {
	case reason == fault.BadQuery || reason == fault.ManySeries:
		// A server may refuse for a whole namespace what it answers for one VM.
		return nil, nil
	case err != nil:
		return nil, s.explain(err)
	}
	return answer, nil
}

func (s *Source) askAll(ctx context.Context, q Query, at time.Time) (*sharedAnswer, error) {
	query, err := s.parse(q)
	if err != nil {
		return nil, err
	}
	samples, err := s.askVector(ctx, s.bulk, query.text, at)
	if err != nil {
		return nil, err
	}
	answer := &sharedAnswer{values: make(map[string]float64, len(samples))}
	for _, sample := range samples {
		if sample.Histogram == nil {
			answer.values[string(sample.Metric[model.LabelName(q.By)])] = float64(sample.Value)
		}
	}
	answer.flaws, err = s.probe(ctx, s.bulk, q, query.windowed, at)
	return answer, err
}

func (a *sharedAnswer) of(vm string) (float64, error) {
	value, found := a.values[vm]
	return a.flaws[vm].judge(value, !found)
}
