package dispatch

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func webVMs(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("web-", i))
	}
	return names
}

// runClosely syncs as often as groups may come back for a turn to read.
func (e *estate) runClosely(length time.Duration) {
	e.t.Helper()
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		e.sync()
	}
}

func (e *estate) unread(vm string) bool {
	_, read := e.read.Load(vm)
	return !read
}

func TestGroupsThatStartTogetherAllReadTheirPastAtTheirSecondTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		e.rangeTime = 5 * time.Millisecond
		vms := webVMs(60)
		e.add("shop", "shop", vms)
		// A third try would come after 45 s.
		e.runClosely(40 * time.Second)
		if i := slices.IndexFunc(vms, e.unread); i >= 0 {
			t.Errorf("the past of %s is unread", vms[i])
		}
	})
}

func TestANamespaceWithASlowPastLeavesATurnToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		e.rangeTime = time.Second
		e.add("large", "large", webVMs(8))
		e.runClosely(time.Second)
		e.add("small", "small", []string{"db"})
		e.runClosely(2 * time.Second)
		if e.unread("db") {
			t.Error("the other namespace had no turn")
		}
	})
}
