package record

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// format1Policies has the VMs and then the applications that each sample was stored for.
var format1Policies = map[string][]string{
	"v1-hybrid":    {"orders shop-db shop-web", "orders: orders; bufferPool", "shop: shop-web shop-db; maxThreads"},
	"v1-published": {"orders shop-db shop-web", "orders: orders; bufferPool", "shop: shop-web shop-db; maxThreads"},
	"v1-placement": {"db web", "crowded: web db"},
	"v1-replicas":  {"db web", "ramp: web db"},
}

func holding(t *testing.T, plain []byte) client.WithWatch {
	t.Helper()
	c := newClient()
	check(t, c.Create(t.Context(), configMap(Name(shop.Name), gzipped(t, plain))))
	return c
}

// policyOf gives the objects the UIDs that the sample was stored for.
func policyOf(t *testing.T, name string) *policy.Cluster {
	t.Helper()
	found, err := unmarshal(sample(t, name), maxIndex)
	check(t, err)
	cluster := newCluster(format1Policies[name][0], format1Policies[name][1:]...)
	cluster.UID = found.format1.Owner
	for i, app := range strings.Fields(found.format1.Revision)[1:] {
		cluster.Apps[i].UID = types.UID(strings.Split(app, "/")[1])
	}
	return cluster
}

// restated matches what format 2 says in another way.
var restated = regexp.MustCompile(`^/(version|record/(owner|revision|step|window|resizeTime))\b`)

func checkWhole(t *testing.T, name string, c client.Reader, except *regexp.Regexp) {
	t.Helper()
	kept := leavesOf(t, readAll(t, c))
	for path, value := range leaves("", sample(t, name)) {
		if kept[path] != value && !except.MatchString(path) {
			t.Errorf("%s: %s was %s, and is %q", name, path, value, kept[path])
		}
	}
}

// Decisions of one second come back in the order of their groups.
var reordered = regexp.MustCompile(restated.String() + "|^/record/decisions")

func TestFormat1MigratesWhole(t *testing.T) {
	for name := range format1Policies {
		c, cluster := holding(t, sample(t, name)), policyOf(t, name)
		before := readAll(t, c)
		store := mustServe(t, c, cluster)
		checkWhole(t, name, c, reordered)
		byText := cmpopts.SortSlices(func(a, b v1alpha1.Decision) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
		if diff := cmp.Diff(before.Decisions, readAll(t, c).Decisions, byText); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if stored := contents(t, c); len(stored) != 1+len(cluster.Groups()) || !store.Holds(cluster.Groups()) {
			t.Errorf("%s: %d ConfigMaps hold %v", name, len(stored), store.Groups)
		}
	}
}

func TestFormat1KeepsASetback(t *testing.T) {
	const kept = `"setbacks":[{"moves":{"maxThreads":[150,100]},"floors":{"shop-web":{"cpu":900,"memory":512}},` +
		`"load":200,"until":510,"clock":10}]`
	plain := strings.ReplaceAll(string(sample(t, "v1-hybrid")), `"aftermath":`, kept+`,"aftermath":`)
	found, err := unmarshal([]byte(plain), maxIndex)
	check(t, err)
	stored, err := marshal(content{record: found.format1.learnt()})
	check(t, err)
	if !strings.Contains(string(stored), kept) {
		t.Error("the setback is lost or changed")
	}
}

func TestFormat1IsReadWithoutBeingMigrated(t *testing.T) {
	for name := range format1Policies {
		checkWhole(t, name, crashing(holding(t, sample(t, name)), 0), restated)
	}
}

func TestACrashWhileMigratingLosesNothingAndCountsNoSavingTwice(t *testing.T) {
	const name = "v1-hybrid"
	fresh := func() client.WithWatch { return holding(t, sample(t, name)) }
	undisturbed := fresh()
	mustServe(t, undisturbed, policyOf(t, name))
	writes := afterEachCrash(t, fresh, policyOf(t, name), func(c client.Client) {
		if contents(t, c)[Name(shop.Name)] != string(sample(t, name)) {
			t.Error("the former release could not go on")
		}
		mustServe(t, c, policyOf(t, name))
		if !maps.Equal(contents(t, c), contents(t, undisturbed)) {
			t.Error("the outcome differs")
		}
	})
	if writes != 3 {
		t.Errorf("there were %d writes", writes)
	}
}

func size(cores, memory int64) resources.Size {
	return resources.Size{CPU: 1000 * cores, Memory: memory}
}

func TestTheSamplesStepsBecomeOperations(t *testing.T) {
	db, web := Target{VM: "shop-db", Machine: "shop-db"}, Target{VM: "shop-web", Machine: "shop-web"}
	for name, want := range map[string][]*Operation{
		// The restart of shop-web is over.
		"v1-hybrid": {{
			Kind: Restart, Target: db, Phase: Admitted, Boot: "e4f03a03-81ac-44e9-8125-9c44f5627281",
			From: Value{Size: size(3, 1408)}, To: Value{Size: size(2, 1024)}, Asked: size(2, 1024),
		}},
		"v1-published": {{
			Kind: Resize, Target: db, Phase: Running,
			From: Value{Size: size(2, 2432)}, To: Value{Size: size(2, 2304)}, Asked: size(2, 2304),
		}, {
			Kind: Resize, Target: web, Phase: Running,
			From: Value{Size: size(3, 3584)}, To: Value{Size: size(3, 3712)}, Asked: size(3, 3712),
		}},
	} {
		c, cluster := holding(t, sample(t, name)), policyOf(t, name)
		changing, quiet := load(t, c, cluster, "shop-db"), load(t, c, cluster, "orders")
		if diff := cmp.Diff(want, changing.Operations, cmpopts.IgnoreTypes(time.Time{})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if trial := changing.Apps["shop"].Trial; trial == nil || trial.AfterRestart != (want[0].Kind == Restart) {
			t.Errorf("%s: the trial is %+v", name, trial)
		}
		if len(quiet.Operations) > 0 || quiet.Apps["orders"].Trial != nil || quiet.VMs["orders"].ResizeTime == 0 {
			t.Errorf("%s: the other group has %+v", name, quiet.Record)
		}
	}
}

func twoVMs() *policy.Cluster { return newCluster("db web", "shop: db web; pool") }

// migrated takes further fields of a format 1 record of twoVMs.
func migrated(t *testing.T, cluster *policy.Cluster, fields string) *Record {
	t.Helper()
	const hold = `"hold": {"fault": {"reason": "ChangedByOthers", "message": "by hand"}}`
	plain := `{"version": 1, "record": {"owner": "first", "revision": "1 shop//1",
		"vms": {"db": {` + hold + `}, "web": {"scale": {"count": 2}}},
		"apps": {"shop": {"lockouts": {"admin": "7"}, "parameters": {"pool": {"tuned": 512, ` + hold + `}}}}`
	if fields != "" {
		plain += ", " + fields
	}
	return load(t, holding(t, json.RawMessage(plain+"}}")), cluster, "db").Record
}

func TestAnUpgradeIsNoEditButHidesNone(t *testing.T) {
	for name, c := range map[string]struct {
		edit            func(*policy.Cluster)
		sameVM, sameApp bool
	}{
		"no edit":        {func(*policy.Cluster) {}, true, true},
		"an AppTuning":   {func(c *policy.Cluster) { c.Apps[0].Generation++ }, true, false},
		"the VMCluster":  {func(c *policy.Cluster) { c.Generation++ }, false, false},
		"from a back-up": {func(c *policy.Cluster) { c.UID = "second" }, false, false},
	} {
		cluster := twoVMs()
		c.edit(cluster)
		r := migrated(t, cluster, "")
		vm, app, revision := r.VMs["db"], r.Apps["shop"], cluster.AppRevision(cluster.Apps[0])
		if (vm.Revision == cluster.VMRevision(cluster.Spec.VMs[0])) != c.sameVM ||
			(app.Revision == revision) != c.sameApp || (app.LockedAt == revision) != c.sameApp {
			t.Errorf("%s: got revisions %q, %q and %q", name, vm.Revision, app.Revision, app.LockedAt)
		}
		if !vm.Hold.Lasting() || !app.Parameters["pool"].Hold.Lasting() || app.Lockouts["admin"] != "7" {
			t.Errorf("%s: got %+v and %+v", name, vm, app)
		}
	}
}

func TestEachChangeUnderWayBecomesItsOperation(t *testing.T) {
	const (
		small, large = `{"cpu": 1000, "memory": 1024}`, `{"cpu": 2000, "memory": 2048}`
		started      = `"started": "2030-03-04T12:00:00Z", "deadline": "2030-03-05T12:00:00Z"`
		step         = `"step": {` + started + `, `
		grows        = `"vms": {"db": {"from": ` + small + `, "to": ` + large + `}}`
		asked        = `"requests": {"db/db-0": {"at": "2030-03-04T12:00:00Z", "size": ` + large
		moving       = `"relocation": {"moving": {` + started + `, "vm": "db", "machine": "db-0",
			"from": "a", "to": "b", "size": ` + large
	)
	machine, pool := Target{VM: "db", Machine: "db-0"}, Target{VM: "db", App: "shop", Parameter: "pool"}
	from, to := Value{Size: size(1, 1024)}, Value{Size: size(2, 2048)}
	on := func(host string, value Value) Value { return Value{Size: value.Size, Host: host} }
	for name, c := range map[string]struct {
		fields string
		want   []*Operation
		trial  *Trial
	}{
		"a resize that has not begun": {step + grows + `}`, nil, &Trial{}},
		"a parameter that waits for memory": {
			step + grows + `, ` + asked + `}}, "parameters": {"shop/pool": {"from": 128}}}`,
			[]*Operation{
				{
					Kind: SetParameter, Target: pool, Phase: Running,
					From: Value{Parameter: 128}, To: Value{Parameter: 512},
				},
				{Kind: Resize, Target: machine, From: from, To: to, Asked: to.Size, Phase: Running},
			},
			&Trial{},
		},
		"a restart that returns a parameter": {
			step + asked + `, "restarted": true, "forParameters": true}},
				"parameters": {"shop/pool": {"from": 128, "returns": true}},
				"restart": {"vm": "db", "machine": "db-0", "boot": "old"}}`,
			[]*Operation{{
				Kind: SetParameter, Target: pool, From: Value{Parameter: 128}, To: Value{Parameter: 512},
				Phase: Running, Undo: true,
			}, {
				Kind: Restart, Target: machine, From: to, To: to, Asked: to.Size,
				Phase: Admitted, Boot: "old", ForParameters: true,
			}},
			&Trial{AfterRestart: true},
		},
		"a restart that is over": {
			step + grows + `, ` + asked + `, "restarted": true}}}`, nil, &Trial{AfterRestart: true},
		},
		"replicas that are stopping": {
			step + `"replicas": {"web": {"from": 3, "to": 2}, "db": {"from": 1, "to": 2}}}`,
			[]*Operation{{
				Kind: Scale, Target: Target{VM: "web"}, Phase: Running,
				From: Value{Replicas: 3}, To: Value{Replicas: 2},
			}},
			&Trial{},
		},
		"a move that was called off": {
			moving + `, "aborted": true}}`,
			[]*Operation{{Kind: Move, Target: machine, From: on("a", to), To: on("b", to), Phase: Running, Undo: true}},
			nil,
		},
		"a resize to a planned host": {
			step + grows + `, ` + asked + `}}}, ` + moving + `, "withResize": true}}`,
			[]*Operation{{
				Kind: Resize, Target: machine, From: on("a", from), To: on("b", to), Asked: to.Size, Phase: Running,
			}},
			&Trial{},
		},
		"a trial": {
			`"window": {"trials": ["shop", "gone"], "afterRestart": true, "warm": true}`,
			nil, &Trial{AfterRestart: true, Warm: true},
		},
	} {
		for _, op := range c.want {
			op.Since, op.Deadline = now, now.Add(day)
		}
		r := migrated(t, twoVMs(), c.fields)
		if diff := cmp.Diff(c.want, r.Operations) + cmp.Diff(c.trial, r.Apps["shop"].Trial); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReplicasThatWereChangedBeforeAnUpgradeCanBeRestored(t *testing.T) {
	for fields, want := range map[string]bool{
		`"vms": {"db": {}}`:                                  false,
		`"vms": {"db": {"scale": {"count": 2}}}`:             true,
		`"vms": {"db": {"scale": {"bootTime": 9}}}`:          true,
		`"step": {"replicas": {"db": {"from": 2, "to": 3}}}`: true,
	} {
		if got := migrated(t, twoVMs(), fields).VMs["db"].Scale.Changed; got != want {
			t.Errorf("%s: got %t", fields, got)
		}
	}
}
