package relocation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// busyGuests answers a node's query as if every guest used three cores.
type busyGuests struct{ *standin.KubeVirt }

func (b busyGuests) Value(_ context.Context, query prometheus.Query, _ time.Time) (cores float64, _ error) {
	for _, guest := range b.Guests() {
		if strings.Contains(query.Text, fmt.Sprintf("node=%q", guest.Node)) {
			cores += 3
		}
	}
	return cores, nil
}

// The API server is real, and KubeVirt is the stand-in. Three clusters of one VM each share a hot node.
func TestHotNodeIsRelievedWithinTheLimitAcrossARestart(t *testing.T) {
	ctrllog.SetLogger(logr.Discard())
	ctx, must := t.Context(), newWorld(t).tenant("").must
	env, err := controlplane.New(standin.CRDs)
	must(err)
	config, err := env.Start()
	must(err)
	t.Cleanup(func() { must(env.Stop()) })
	kv, err := standin.Start(ctx, config, standin.Options{Nodes: 1, NodeSize: hostSize})
	must(err)
	t.Cleanup(func() { must(kv.Stop()) })
	var vms *kubevirt.Platform
	var r *Relocator
	startOperator := func() {
		vms, err = kubevirt.New(ctx, config, nil)
		must(err)
		r = &Relocator{KubeVirt: vms, Xen: newWorld(t), MaxMoves: 1, Clock: clock.RealClock{}}
	}
	startOperator()

	names := []string{"shop", "blog", "wiki"}
	target := func(name string) v1alpha1.VM {
		return v1alpha1.VM{Name: name, KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: name}}
	}
	var clusters []Cluster
	for _, name := range names {
		vm := standin.NewVM("default", name, resources.Size{CPU: 4 * core, Memory: 2 * gib})
		must(kv.Client.Create(ctx, vm))
		machine := platformtest.Await(t, vms, "default", target(name), "settled", func(m platform.Machine) bool { return m.Progress == platform.Settled })
		kv.SetFault(client.ObjectKeyFromObject(vm), standin.StuckMigration)
		clusters = append(clusters, Cluster{
			Goal: placement.Balance, Cooldown: time.Hour, Window: time.Minute, State: &State{}, Machines: []Machine{{Machine: machine, CPU: new(0.75)}},
		})
	}
	must(kv.AddNode(ctx, "node-1", hostSize, nil))
	must(kv.AddNode(ctx, "node-2", hostSize, nil))

	// round gives all clusters a turn at once.
	round := func() []Report {
		var turns errgroup.Group
		reports := make([]Report, len(clusters))
		for i, c := range clusters {
			turns.Go(func() error {
				machines, err := vms.Inspect(ctx, "default", target(names[i]))
				if err != nil {
					return err
				}
				c.Machines[0].Machine = machines[0]
				if _, err := r.Plan(ctx, c, busyGuests{kv}); err != nil {
					return err
				}
				reports[i], err = r.Advance(ctx, c)
				return err
			})
		}
		must(turns.Wait())
		return reports
	}
	until := func(done func([]Report) bool) {
		t.Helper()
		must(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) { return done(round()), nil }))
	}
	limited := func(reports []Report) bool {
		return slices.ContainsFunc(reports, func(report Report) bool { return strings.Contains(report.Waiting, "max-concurrent-moves") })
	}
	wantMigrations := func(want int) {
		t.Helper()
		var migrations virtv1.VirtualMachineInstanceMigrationList
		if must(kv.Client.List(ctx, &migrations)); len(migrations.Items) != want {
			t.Fatalf("there are %d migrations, want %d", len(migrations.Items), want)
		}
	}
	until(limited)
	startOperator()
	until(limited)
	wantMigrations(1)

	for _, guest := range kv.Guests() {
		kv.SetFault(guest.NamespacedName, standin.NoFault)
	}
	until(func(reports []Report) bool {
		nodes := map[string]bool{}
		for _, guest := range kv.Guests() {
			nodes[guest.Node] = true
		}
		return len(nodes) == 3 && !slices.ContainsFunc(reports, func(report Report) bool { return report.Busy })
	})
	wantMigrations(2)
}
