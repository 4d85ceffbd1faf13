package dispatch

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// retryGap is how often groups may come back for a turn to read.
const retryGap = 100 * time.Millisecond

func (e *estate) unread(vm string) bool {
	_, read := e.read.Load(vm)
	return !read
}

func TestGroupsThatStartTogetherAllReadTheirPastAtTheirSecondTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		e.rangeTime = 5 * time.Millisecond
		vms := numbered("web", 60)
		e.add("shop", "shop", vms)
		// A third try would come after 45 s.
		e.syncEvery(retryGap, 40*time.Second)
		if i := slices.IndexFunc(vms, e.unread); i >= 0 {
			t.Errorf("the past of %s is unread", vms[i])
		}
	})
}

func TestANamespaceWithASlowPastLeavesATurnToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		e.rangeTime = time.Second
		e.add("large", "large", numbered("web", 8))
		e.syncEvery(retryGap, time.Second)
		e.add("small", "small", []string{"db"})
		e.syncEvery(retryGap, 2*time.Second)
		if e.unread("db") {
			t.Error("the other namespace had no turn")
		}
	})
}
