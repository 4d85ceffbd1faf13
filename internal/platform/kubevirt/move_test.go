package kubevirt

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// bootToMove starts the VM on the first of three nodes. Left to itself, the scheduler would move it to the second.
func (f *fixture) bootToMove(options ...standin.Option) platform.Machine {
	f.Helper()
	machine := f.boot(append(options, f.onNodes(size(8, 16), size(8, 12), size(8, 6)))...)
	f.openTo(machine, 1, 2)
	return machine
}

func (f *fixture) prospect(machine platform.Machine, wish resources.Size) platform.Prospect {
	f.Helper()
	prospects, err := f.platform.Prospects(f.Context(), []platform.Wish{{Machine: machine, Size: wish}})
	f.must(err)
	return prospects[0]
}

func (f *fixture) openTo(machine platform.Machine, nodes ...int) {
	f.Helper()
	var want []string
	for _, node := range nodes {
		want = append(want, f.node(node))
	}
	f.eventually("the targets are as expected", func() bool {
		return slices.Equal(f.prospect(machine, machine.Size).Targets, want)
	})
}

func (f *fixture) moveTo(node int) change {
	return func(ctx context.Context, machine platform.Machine, size resources.Size) error {
		return f.platform.Move(ctx, machine, f.node(node), size)
	}
}

func (f *fixture) ends(machine platform.Machine, node int, want platform.Outcome) {
	f.Helper()
	if got, detail := platformtest.AwaitEnd(f.T, f.platform, machine, f.node(node)); got != want {
		f.Fatalf("the move ended as %s (%s), want %s", got, detail, want)
	}
}

func (f *fixture) migrationCount() int {
	f.Helper()
	var migrations virtv1.VirtualMachineInstanceMigrationList
	f.must(kubeVirt.Client.List(f.Context(), &migrations, client.InNamespace(f.key.Namespace)))
	return len(migrations.Items)
}

func TestMoveGoesByTheNodesHostnameLabel(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.bootToMove()
	f.patchNode(2, `{"metadata":{"labels":{"kubernetes.io/hostname":"alias-`+f.key.Namespace+`"}}}`)
	f.patchNode(1, `{"spec":{"unschedulable":true}}`)
	f.openTo(machine, 2)
	platformtest.Moves(t, shared, machine, f.node(2))
}

func TestResizeAndMoveShareOneMigration(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.bootToMove()
	// The stand-in's own migration would otherwise start at once, and not after KubeVirt's five seconds.
	kubeVirt.SetFault(f.key, standin.LateNotice)
	after := f.lands(f.moveTo(2), machine, size(4, 4), false)
	f.ends(machine, 2, platform.Arrived)
	if count := f.migrationCount(); count != 1 {
		t.Errorf("it took %d migrations", count)
	}
	f.eventually("the pod has the new size", func() bool {
		return f.prospect(after, after.Size).Holds.Memory > 4*gibibyte
	})
}

func TestMoveIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.bootToMove()
	f.refuses("NoRoom", f.moveTo(2), machine, size(2, 6))
	f.refuses("CPUShrink", f.moveTo(1), machine, size(1, 2))
	f.refuses("HostNotOpen", f.moveTo(9), machine, machine.Size)
	stale := machine
	stale.Host = f.node(2)
	f.refuses("Changed", f.moveTo(1), stale, machine.Size)
	if count := f.migrationCount(); count != 0 {
		t.Errorf("refused moves made %d migrations", count)
	}

	tied := newFixture(t)
	tied.refuses("NotMigratable", tied.moveTo(1), tied.boot(standin.WithHostDisk()), size(2, 2))
}

func TestMovesThatDoNotArrive(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.bootToMove()
	kubeVirt.SetFault(f.key, standin.FailedMigration)
	f.must(f.moveTo(1)(t.Context(), machine, machine.Size))
	f.ends(machine, 1, platform.Failed)

	kubeVirt.SetFault(f.key, standin.StuckMigration)
	f.must(f.moveTo(2)(t.Context(), machine, machine.Size))
	if listed := platformtest.Migrations(t, shared, machine); len(listed) != 1 || !listed[0].Ended.IsZero() {
		t.Fatalf("the migrations are %+v, want one under way", listed)
	}
	f.must(shared.Abort(t.Context(), f.key))
	f.ends(machine, 2, platform.Failed)

	// Abort leaves alone a migration that is not CoTuner's, and that one takes the VM elsewhere.
	f.create(&virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.key.Namespace, Name: "theirs"},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: f.key.Name},
	})
	f.must(shared.Abort(t.Context(), f.key))
	kubeVirt.SetFault(f.key, standin.NoFault)
	f.ends(machine, 2, platform.Elsewhere)
}

func (f *fixture) pod(name string, node int, app string, affinity *corev1.Affinity) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.key.Namespace, Name: name, Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{NodeName: f.node(node), Affinity: affinity, Containers: []corev1.Container{
			{
				Name: "app", Image: "app", Resources: corev1.ResourceRequirements{
					Requests: standin.Resources(size(1, 1)),
				},
			},
		}},
	}
}

func TestHostsShowOtherTenants(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	holds := f.prospect(f.bootToMove(), size(2, 2)).Holds
	f.create(f.pod("batch", 0, "batch", nil))
	var host platform.Host
	f.eventually("the pod counts", func() bool {
		hosts, err := shared.Hosts(t.Context())
		f.must(err)
		host = hosts[slices.IndexFunc(hosts, func(h platform.Host) bool { return h.Name == f.node(0) })]
		return host.Background == core
	})
	if host.Guests[f.key] != holds || host.Free != size(7, 15).Minus(holds) || host.Capacity != size(8, 16) ||
		host.Usage == "" {
		t.Errorf("with a VM that holds %v, the host is %+v", holds, host)
	}
}

func TestWishIsCutToWhatRoomCouldGrant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot(f.onNodes(size(8, 16), size(8, 3)))
	f.openTo(machine, 1)
	// No other node holds 8Gi, but the ceiling that the VM booted with is what limits the wish.
	got := f.prospect(machine, size(1, 64))
	if got.Size != size(2, 8) || got.Needs.Memory < 8*gibibyte || got.Holds.Memory > 3*gibibyte {
		t.Errorf("got %+v", got)
	}
}

func affinityTerms(app, topology string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{
		{TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}
}

func apartFrom(terms []corev1.PodAffinityTerm) *corev1.Affinity {
	return &corev1.Affinity{
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms},
	}
}

func webWith(affinity *corev1.Affinity) standin.Option {
	return func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.ObjectMeta.Labels, vm.Template.Spec.Affinity = map[string]string{"app": "web"}, affinity
	}
}

func TestRulesThatCloseANode(t *testing.T) {
	t.Parallel()
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	near := func(app string) *corev1.Affinity {
		return &corev1.Affinity{
			PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: affinityTerms(app, zone)},
		}
	}
	label := func(f *fixture, node int, key, value string) {
		f.patchNode(node, `{"metadata":{"labels":{"`+key+`":"`+value+`"}}}`)
	}
	shareZone := func(f *fixture, node int) {
		label(f, 0, zone, f.key.Namespace)
		label(f, node, zone, f.key.Namespace)
	}
	abroad := affinityTerms("abroad", host)
	abroad[0].Namespaces = []string{"default"}
	// Each closes the second of the three nodes.
	for name, test := range map[string]struct {
		affinity *corev1.Affinity
		arrange  func(*fixture)
	}{
		"a taint": {nil, func(f *fixture) {
			f.patchNode(1, `{"spec":{"taints":[{"key":"gpu","effect":"NoSchedule"}]}}`)
		}},
		"its anti-affinity to a pod": {apartFrom(affinityTerms("db", host)), func(f *fixture) {
			f.create(f.pod("db", 1, "db", nil))
		}},
		"its anti-affinity to another namespace": {apartFrom(abroad), func(f *fixture) {
			other := f.pod(f.key.Namespace, 1, "abroad", nil)
			other.Namespace = "default"
			f.create(other, f.pod("namesake", 2, "abroad", nil))
		}},
		"a pod's anti-affinity to it": {nil, func(f *fixture) {
			f.create(f.pod("db", 1, "db", apartFrom(affinityTerms("web", host))))
		}},
		"its anti-affinity to its kin": {apartFrom(affinityTerms("web", zone)), func(f *fixture) { shareZone(f, 1) }},
		"its affinity":                 {near("db"), func(f *fixture) { shareZone(f, 2) }},
		"a pod's affinity to it": {nil, func(f *fixture) {
			shareZone(f, 2)
			f.create(f.pod("db", 2, "db", near("web")))
		}},
		"the host's CPU model": {nil, func(f *fixture) {
			label(f, 0, virtv1.HostModelCPULabel+"EPYC", "true")
			label(f, 2, virtv1.SupportedHostModelMigrationCPU+"EPYC", "true")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			machine := f.bootToMove(webWith(test.affinity))
			test.arrange(f)
			f.openTo(machine, 2)
			f.refuses("HostNotOpen", f.moveTo(1), machine, machine.Size)
		})
	}
}

func TestAntiAffinityAmongPlacedVMsIsABond(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	nodes, apart := f.onNodes(size(8, 16), size(8, 15)), webWith(apartFrom(affinityTerms("web", corev1.LabelHostname)))
	web := f.boot(nodes, apart)
	second := *f
	second.key.Name, second.target.KubeVirt = "twin", f.target.KubeVirt.DeepCopy()
	second.target.KubeVirt.VirtualMachine = "twin"
	twin := second.boot(nodes, apart)

	f.eventually("each is bound to the other, whose node is open", func() bool {
		both, err := shared.Prospects(t.Context(), []platform.Wish{{Machine: web}, {Machine: twin}})
		f.must(err)
		return slices.Equal(both[0].Targets, []string{twin.Host}) && len(both[0].Bonds) > 0 &&
			both[0].Bonds[0].Other == twin.NamespacedName &&
			len(both[1].Bonds) > 0 && both[1].Bonds[0].Other == web.NamespacedName
	})
	f.refuses("HostNotOpen", f.moveTo(1), web, web.Size)
}
