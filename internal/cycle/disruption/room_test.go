package disruption

import (
	"fmt"
	"testing"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/standin"
)

const roomBooked = "count on the room"

func TestVMsThatGrowByRestartOnOneNodeDoSoWhileTheyFit(t *testing.T) {
	for _, namespaces := range []int{1, 4} {
		t.Run(fmt.Sprint("namespaces=", namespaces), func(t *testing.T) {
			f := newCluster(t)
			// With their overhead the four take 9Gi, which leaves room for two to grow by 4Gi.
			node := f.onNodes(19)
			var requests []Request
			var namespace string
			for i := range 4 {
				if i < namespaces {
					namespace = f.namespace()
				}
				request := f.boot(namespace, fmt.Sprint("db-", i), node, standin.WithHostDisk())
				requests = append(requests, resized(request, Restart, 6))
			}
			if got := f.restartAll(requests); got.Restarted != 2 || got.NoRoom != 2 {
				t.Errorf("got %+v, want two that grew and two that were refused", got)
			}
		})
	}
}

func TestTwoMigrationsDoNotBookTheSameRoom(t *testing.T) {
	f := newCluster(t)
	nodes, namespace := f.onNodes(64, 8), f.namespace()
	first := resized(f.boot(namespace, "first", nodes), Migration, 6)
	second := resized(f.boot(namespace, "second", nodes), Move, 6)
	second.Host = f.node(1)
	f.admits(first)
	f.waits(roomBooked+" on host "+f.node(1), second)
	f.release(first)
	f.admits(second)
	f.waits(roomBooked, first)
}

func TestAMigrationKeepsOutOfTheRoomThatARestartLeaves(t *testing.T) {
	f := newCluster(t)
	nodes, namespace := f.onNodes(4), f.namespace()
	restart := f.boot(namespace, "db", nodes, standin.WithHostDisk())
	// The other VM can use the common nodes, but nothing would keep the scheduler from choosing this one.
	migration := resized(f.boot(namespace, "web"), Migration, 3)
	f.admits(restart)
	f.waits(roomBooked, migration)
	f.admits(resized(migration, Migration, 6))
}

func TestANewSizeIsCheckedForRoomAndTheOldOneStaysBooked(t *testing.T) {
	f := newCluster(t)
	node, namespace := f.onNodes(10), f.namespace()
	first, second := f.boot(namespace, "first", node), f.boot(namespace, "second", node)
	f.admits(resized(first, Restart, 5), resized(second, Restart, 4))
	f.waits(roomBooked, resized(first, Restart, 6))
	f.waits(roomBooked, resized(second, Restart, 5))
	f.release(second)
	f.admits(resized(first, Restart, 6))
}

func TestAVMThatShrankKeepsRoomToGoBack(t *testing.T) {
	f := newCluster(t)
	node, namespace := f.onNodes(5), f.namespace()
	shrink := resized(f.boot(namespace, "first", node), Restart, 1)
	growth := resized(f.boot(namespace, "second", node), Restart, 3)
	f.admits(shrink)
	f.must(restartAndAwait(t.Context(), shrink))
	f.waits(roomBooked, growth)
	f.release(shrink)
	f.admits(growth)
	f.must(restartAndAwait(t.Context(), growth))
}

func TestWithNoRoomAtAllThePlatformRefuses(t *testing.T) {
	f := newCluster(t)
	node, namespace := f.onNodes(6), f.namespace()
	growth := resized(f.boot(namespace, "first", node), Restart, 8)
	f.admits(growth, f.boot(namespace, "second", node))
	if err := restartAndAwait(t.Context(), growth); err == nil || fault.From(err, "").Reason != fault.NoRoom {
		t.Errorf("got %v, want a refusal for room", err)
	}
}

func TestARescueThatWaitsForRoomGoesFirstThereAndBlocksNothingElse(t *testing.T) {
	f := newCluster(t)
	node, namespace := f.onNodes(12), f.namespace()
	holder := resized(f.boot(namespace, "holder", node), Restart, 6)
	needy := resized(f.boot(namespace, "needy", node), Restart, 6)
	needy.Rescue = true
	neighbour := f.boot(namespace, "neighbour", node)
	f.admits(holder)
	f.waits(roomBooked, needy)
	f.admits(resized(f.boot(namespace, "elsewhere"), Restart, 16))
	f.release(holder)
	f.waits(roomBooked, neighbour)
	f.admits(needy, neighbour)
}
