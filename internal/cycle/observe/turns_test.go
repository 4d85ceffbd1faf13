package observe

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
)

func TestFourGroupsReadAtOnceAndThreeOfOneNamespace(t *testing.T) {
	all := newTurns(clocktesting.NewFakePassiveClock(time.Time{}))
	for i, c := range []struct {
		namespace string
		want      bool
	}{{"a", true}, {"a", true}, {"a", true}, {"a", false}, {"b", true}, {"c", false}} {
		if got := all.take(c.namespace); got != c.want {
			t.Errorf("try %d, in namespace %s, gave %t", i, c.namespace, got)
		}
	}
	all.leave("a")
	if !all.take("c") {
		t.Error("a turn that was given back cannot be taken")
	}
}

func TestAGroupWhoseWindowEndsFirstTakesNoPlaceAmongTheRetries(t *testing.T) {
	now := time.Date(2030, time.March, 4, 9, 0, 0, 0, time.UTC)
	endingIn := func(left time.Duration) *Group {
		cluster := &policy.Cluster{VMCluster: new(v1alpha1.VMCluster), Interval: time.Minute}
		window := &record.Window{Start: now.Add(left - cluster.Interval)}
		return &Group{Cluster: cluster, Record: &record.Record{Window: window}}
	}
	const pause = 15 * time.Second
	all := newTurns(clocktesting.NewFakePassiveClock(now))
	for i, c := range []struct{ left, want time.Duration }{
		{time.Minute, pause}, {20 * time.Second, 20 * time.Second}, {time.Minute, pause + retryGap},
	} {
		if got := all.nextTry(endingIn(c.left)).Sub(now); got != c.want {
			t.Errorf("group %d comes back after %s, want %s", i, got, c.want)
		}
	}
}
