package application

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestNamespacesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := newLane(1, 1)
		proceed := make(chan struct{})
		var order []string
		for _, namespace := range append(slices.Repeat([]string{"greedy"}, 50), "modest") {
			go func() {
				err := shared.do(t.Context(), namespace, func() error {
					<-proceed
					order = append(order, namespace)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}()
			synctest.Wait()
		}
		close(proceed)
		synctest.Wait()
		if place := slices.Index(order, "modest"); len(order) != 51 || place != 1 {
			t.Errorf("the modest namespace came after %d of %d", place, len(order))
		}
		if len(shared.shares) > 0 {
			t.Errorf("%d shares are left behind", len(shared.shares))
		}
	})
}
