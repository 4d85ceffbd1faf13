package operation

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// cacheLag is how long a request may take to show in what a platform reports.
const cacheLag = 15 * time.Second

// Budgets keeps two groups from taking the same part of their VMCluster's budget.
type Budgets struct {
	// clusters makes reading what is left and taking some of it a single step.
	clusters keymutex.KeyMutex

	mutex sync.Mutex
	// promises has what VMs have just been allowed to hold, which their platforms may not show yet.
	promises map[promiseKey]promise
}

type promiseKey struct {
	cluster types.UID
	vm      string
}

type promise struct {
	total resources.Size
	made  time.Time
}

// NewBudgets returns budgets with no promises.
func NewBudgets() *Budgets {
	const locks = 256
	return &Budgets{clusters: keymutex.NewHashed(locks), promises: map[promiseKey]promise{}}
}

// withRoom calls grow if the budget can give a VM that much more, and keeps other groups from the budget meanwhile.
// Without grow it only looks.
func (r *run) withRoom(ctx context.Context, vm *observe.VM, gain resources.Size, grow func() progress) progress {
	cluster, gain := r.group.Cluster, gain.Max(resources.Size{})
	if cluster.Spec.Budget != nil && gain != (resources.Size{}) {
		r.Budgets.clusters.LockKey(string(cluster.UID))
		// Unlocking a hashed key cannot fail.
		defer func() { _ = r.Budgets.clusters.UnlockKey(string(cluster.UID)) }()
		holdings, err := r.Observer.Holdings(ctx, cluster, r.group)
		if err != nil {
			return progress{queued, fault.From(err, "WaitingForRoom")}
		}
		r.Budgets.addPromises(cluster.UID, holdings, r.Observer.Clock.Now())
		if left := holdings.Left(cluster).Max(resources.Size{}); gain.Max(left) != left {
			return waiting(queued, "WaitingForRoom", "the budget has no room for %s to grow", vm.Name)
		}
		if grow != nil {
			defer r.Budgets.promise(promiseKey{cluster.UID, vm.Name}, holdings[vm.Name].Plus(gain), r.Observer.Clock)
		}
	}
	if grow == nil {
		return progress{}
	}
	return grow()
}

// addPromises raises holdings to what was promised, and forgets old promises.
func (b *Budgets) addPromises(cluster types.UID, holdings observe.Holdings, now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for key, promised := range b.promises {
		held := holdings[key.vm]
		switch {
		case now.Sub(promised.made).Abs() > cacheLag:
			delete(b.promises, key)
		case key.cluster == cluster:
			holdings[key.vm] = held.Max(promised.total)
		}
	}
}

func (b *Budgets) promise(key promiseKey, total resources.Size, clock clock.PassiveClock) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.promises[key] = promise{total: total, made: clock.Now()}
}
