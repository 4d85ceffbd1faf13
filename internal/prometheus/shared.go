package prometheus

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
)

// sharedFor is how long a question is remembered, with its answer.
const sharedFor = time.Minute

// sharedAnswers holds the latest questions that may be asked of other VMs too. Its zero value is ready.
type sharedAnswers struct {
	mutex sync.Mutex
	all   map[question]*sharedAnswer
}

// question is a query without its VM, and a time in milliseconds.
type question struct {
	query Query
	at    int64
}

// sharedAnswer is what one query gives for every VM of a namespace.
type sharedAnswer struct {
	// first is the VM that the question was first asked of.
	first string
	begin sync.Once
	// The other fields are set once done is closed.
	done   chan struct{}
	values map[string]float64
	ended  map[string]float64
	err    error
}

func (a *sharedAnswers) find(q Query, at time.Time) *sharedAnswer {
	key := question{q, at.UnixMilli()}
	key.query.VM = ""
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.all == nil {
		a.all = map[question]*sharedAnswer{}
	}
	if a.all[key] == nil {
		a.all[key] = &sharedAnswer{first: q.VM, done: make(chan struct{})}
		time.AfterFunc(sharedFor, func() {
			a.mutex.Lock()
			defer a.mutex.Unlock()
			delete(a.all, key)
		})
	}
	return a.all[key]
}

// share returns the answer for the whole namespace, or nil if the VM is to be asked about alone. The first VM always
// is, so that a question which no other shares costs no more than itself.
func (s *Source) share(ctx context.Context, q Query, at time.Time) *sharedAnswer {
	if q.By == "" {
		return nil
	}
	answer := s.shared.find(q, at)
	if answer.first == q.VM {
		return nil
	}
	answer.begin.Do(func() {
		go func() {
			defer close(answer.done)
			// Others wait for the answer, so it must outlive the caller.
			err := parallel.Catch(func() { answer.err = s.askAll(context.WithoutCancel(ctx), q, at, answer) })
			if err != nil {
				answer.err = fault.From(err, fault.Unreachable)
			}
		}()
	})
	select {
	case <-answer.done:
	case <-ctx.Done():
		return &sharedAnswer{err: s.explain(ctx.Err())}
	}
	// A server may refuse for a whole namespace what it answers for one VM.
	if reason := fault.ReasonOf(answer.err); reason == fault.BadQuery || reason == fault.ManySeries {
		return nil
	}
	return answer
}

func (s *Source) askAll(ctx context.Context, q Query, at time.Time, into *sharedAnswer) error {
	q.vms = ".+"
	text, err := q.expand()
	if err != nil {
		return err
	}
	answer, err := s.ask(ctx, s.bulk, text, at)
	if err != nil {
		return err
	}
	values, ok := answer.(model.Vector)
	if !ok {
		return fault.New(fault.BadQuery, "the query gave no series for each VM")
	}
	ended, err := s.ended(ctx, s.bulk, q, at)
	into.values, into.ended = byLabel(values, q.By), byLabel(ended, q.By)
	return err
}

func byLabel(vector model.Vector, label string) map[string]float64 {
	values := make(map[string]float64, len(vector))
	for _, sample := range vector {
		if sample != nil && sample.Histogram == nil {
			values[string(sample.Metric[model.LabelName(label)])] = float64(sample.Value)
		}
	}
	return values
}

// of makes the checks that Value makes of a VM's own answer.
func (a *sharedAnswer) of(vm string) (float64, error) {
	value, found := a.values[vm]
	_, ended := a.ended[vm]
	switch {
	case a.err != nil:
		return 0, a.err
	case !found:
		return 0, errEmpty
	case ended:
		return 0, errStale
	}
	return finite(value)
}
