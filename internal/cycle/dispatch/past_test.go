package dispatch

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestGroupsThatStartTogetherAllReadTheirPastAtTheirSecondTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		e.rangeTime = 5 * time.Millisecond
		var vms []string
		for i := range 60 {
			vms = append(vms, fmt.Sprint("web-", i))
		}
		e.add("shop", "shop", vms)
		// A third try would come after 45 s.
		for end := time.Now().Add(40 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			e.sync()
		}
		unread := slices.DeleteFunc(vms, func(vm string) bool {
			_, read := e.read.Load(vm)
			return read
		})
		if len(unread) > 0 {
			t.Errorf("the past of %d VMs is unread", len(unread))
		}
	})
}
