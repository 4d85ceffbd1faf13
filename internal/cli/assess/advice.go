package assess

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
)

// question is what the loop is shown of one VM.
type question struct {
	machines []platform.Machine
	past     history.VM
	now      time.Time
	// measure has Prometheus asked for the use of the last interval too.
	measure bool
}

// advice is the loop's answer.
type advice struct {
	*observe.VM

	need *week.Need
}

// inspected is a platform whose machines have been looked at already.
type inspected struct {
	platform.Platform

	machines []platform.Machine
}

func (i inspected) Inspect(context.Context, string, v1alpha1.VM) ([]platform.Machine, error) {
	return i.machines, nil
}

// stillClock stands at one time.
type stillClock time.Time

func (c stillClock) Now() time.Time                  { return time.Time(c) }
func (c stillClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// advise takes the first interval of a VMCluster that lists the VM alone. One of the machines must run.
func (a Assessor) advise(ctx context.Context, s *subject, q question) (advice, error) {
	cluster, invalid := policy.Resolve(&v1alpha1.VMCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace},
		Spec: v1alpha1.VMClusterSpec{
			Mode: v1alpha1.ModeRecommend, Goal: v1alpha1.GoalUtilization, Strategy: v1alpha1.StrategyHybrid,
			Interval: &metav1.Duration{Duration: tuner.DefaultInterval}, VMs: []v1alpha1.VM{s.Entry},
		},
	}, nil)
	if invalid != nil {
		return advice{}, invalid
	}
	cluster.Prices = a.Prices
	observer := observe.Observer{
		Platforms: platform.Set{s.Entry.Target().Platform: inspected{machines: q.machines}}, Clock: stillClock(q.now),
	}
	blank := new(record.Record)
	*blank.Past.VM(s.Entry.Name) = q.past
	g, err := observer.Observe(ctx, cluster.Groups()[0], blank, a.Metrics)
	if err != nil {
		return advice{}, err
	}
	decide.Notice(g)
	if q.measure {
		g.FitWindow(ctx)
		g.OpenWindow(q.now.Add(-g.Cluster.Interval))
		g.Measure(ctx)
	}
	decide.Decide(engine.Step, []*observe.Group{g}, observe.Holdings{}.Left(cluster))
	return advice{VM: g.VMs[0], need: cmp.Or(blank.Learning.Guard.Week[s.Entry.Name], new(week.Need))}, nil
}
