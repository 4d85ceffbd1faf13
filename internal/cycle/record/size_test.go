package record

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/test/heap"
)

// The tuner has all its samples after 40 intervals. Their digits vary more until about 400, which takes minutes.
var intervals = flag.Int("intervals", 50, "how long the tuner learns in the tests of size")

// noise is text that compresses no better than a UID.
func noise(seed string, length int) string {
	var text strings.Builder
	for text.Len() < length {
		fmt.Fprintf(&text, "%x", sha256.Sum256(fmt.Append(nil, seed, text.Len())))
	}
	return text.String()[:length]
}

// chained has 128 VMs, and applications that each share VMs with the next. Names are as long as they may be,
// and begin with 16 random characters.
func chained(apps, vmsEach, parametersEach int) *policy.Cluster {
	name := func(kind string, i, length int) string {
		return noise(fmt.Sprint(kind, i), 16) + strings.Repeat("-", length-16)
	}
	var vms, specs []string
	for i := range 128 {
		vms = append(vms, name("vm", i, 63))
	}
	for i := range apps {
		words := []string{name("app", i, 200) + ":"}
		for j := range vmsEach {
			words = append(words, vms[(i*min(128/apps, vmsEach-1)+j)%len(vms)])
		}
		words = append(words, ";")
		for j := range parametersEach {
			words = append(words, name("parameter", j, 63))
		}
		specs = append(specs, strings.Join(words, " "))
	}
	return newCluster(strings.Join(vms, " "), specs...)
}

// addWork gives each VM some machines, has every machine and parameter in mid-change, and every fault set.
func addWork(r *Record, group policy.Group, machines, messageLength int) {
	faults := 0
	problem := func() *fault.Fault {
		faults++
		return fault.New(fault.TimedOut, "%s", noise(fmt.Sprint(faults), messageLength))
	}
	hold := func() Hold { return Hold{Fault: problem(), Until: now, Failures: 1} }
	operate := func(op Operation) {
		op.Phase, op.Since, op.Deadline = Running, now, now.Add(time.Hour)
		op.Reason = "its busiest hour of the week needs less, and the saving repays a restart within two weeks"
		r.Operations = append(r.Operations, &op)
	}
	r.Window = &Window{Start: now}
	for _, vm := range group.VMs {
		state := &VM{Hold: hold(), UsageFault: problem(), Scale: Scaling{Hold: hold(), Fault: problem()}}
		state.Backlog.Fault, state.Original = problem(), &VMPoint{Size: size(8, 16384), Replicas: machines}
		tuner.Put(&r.VMs, vm.Name, state)
		tuner.Put(&r.Window.Sizes, vm.Name, noise(vm.Name, 16))
		for i := range machines {
			name := fmt.Sprint(vm.Name, "-", i)
			tuner.Put(&state.Sized, name, Sized{Boot: noise(name, 32), Size: size(2, 2048)})
			tuner.Put(&state.Permits, name, now)
			tuner.Put(&r.Window.Boots, vm.Name, r.Window.Boots[vm.Name]+";"+noise(name, 32))
			state.Serving = append(state.Serving, name)
			r.Relocation.Begun(vm.Name, name, now)
			machine := Target{VM: vm.Name, Machine: name}
			operate(Operation{Kind: Restart, Target: machine, To: Value{Size: size(2, 2048)}})
		}
	}
	for _, app := range group.Apps {
		state := ptr.Deref(r.Apps[app.Name], App{})
		state.SampleFault, state.Backlog.Fault = problem(), problem()
		tuner.Put(&r.Apps, app.Name, &state)
		for _, p := range app.Parameters {
			value := new(int64(faults))
			tuner.Put(&state.Parameters, p.Name, &Parameter{
				Identity: p.VM + app.Name + p.Name, Tuned: value, Original: value, Running: value, Hold: hold(),
			})
			operate(Operation{Kind: SetParameter, Target: Target{VM: p.VM, App: app.Name, Parameter: p.Name}})
		}
	}
}

func knownOf(r *Record, vm string) (known time.Duration) {
	for _, hour := range r.Past.VM(vm).Hours(now) {
		if !math.IsNaN(hour.Memory) {
			known += time.Hour
		}
	}
	return known
}

func encoded(t *testing.T, r *Record) string {
	t.Helper()
	plain, err := marshal(content{record: r})
	check(t, err)
	return string(plain)
}

func TestTheLargestGroupsKeepAllThatTheyLearn(t *testing.T) {
	const apps = policy.MostGroupApps
	manyApps := chained(apps, policy.MostGroupUses/apps, policy.MostGroupParameters/apps)
	for name, c := range map[string]struct {
		cluster  *policy.Cluster
		strategy engine.Strategy
	}{
		"128 applications":           {manyApps, engine.Hybrid},
		"128 published applications": {manyApps, engine.Published},
		"32 applications of 16 VMs":  {chained(policy.MostGroupUses/16, 16, 2), engine.Hybrid},
		"8 of 32 parameters":         {chained(policy.MostGroupParameters/32, 2, 32), engine.Hybrid},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api, group := newClient(), c.cluster.Groups()[0]
			vm := group.VMs[0].Name
			stored := load(t, api, c.cluster, vm)
			learn(stored.Record, group, c.strategy, *intervals)
			addWork(stored.Record, group, 4, 40)
			stored.Past = history.State{}
			addNoisyWeeks(&stored.Past, group.Members(), 0.3)
			want := encoded(t, stored.Record)
			check(t, stored.Save(t.Context()))
			logSizes(t, stored)
			if got := load(t, api, c.cluster, vm).Record; encoded(t, got) != want || knownOf(got, vm) < 28*day {
				t.Errorf("%d bytes of %d are kept, with %s", len(encoded(t, got)), len(want), knownOf(got, vm))
			}
		})
	}
}

func logSizes(t *testing.T, stored *Stored) {
	t.Helper()
	for _, f := range []*file{stored.file, stored.past} {
		if f != nil {
			t.Logf("%s: %d KiB expanded", f.Name, f.size>>10)
		}
	}
}

// overflowing is the largest group, with a record that is too large to hold its five weeks.
func overflowing(t *testing.T, c client.Client, machines, messageLength int) (*Stored, *policy.Cluster) {
	t.Helper()
	cluster := chained(policy.MostGroupApps, 2, 2)
	group := cluster.Groups()[0]
	stored := load(t, c, cluster, group.VMs[0].Name)
	learn(stored.Record, group, engine.Hybrid, 3)
	addWork(stored.Record, group, machines, messageLength)
	stored.Past = history.State{}
	addNoisyWeeks(&stored.Past, group.Members(), 0.3)
	return stored, cluster
}

func TestARecordThatIsTooLargeShedsWhatMattersLeast(t *testing.T) {
	for name, c := range map[string]struct {
		machines, messageLength, extraLearning int
	}{
		"long messages":     {1, 4000, 0},
		"4,096 machines":    {32, 300, 0},
		"too much learning": {1, 40, 4 * maxStored},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api := newClient()
			stored, cluster := overflowing(t, api, c.machines, c.messageLength)
			stored.Learning.Hybrid[noise("extra", c.extraLearning)] = stored.Learning.Hybrid[cluster.Apps[0].Name]
			vm, operations := cluster.Spec.VMs[0].Name, len(stored.Operations)
			check(t, stored.Save(t.Context()))
			logSizes(t, stored)
			got := load(t, api, cluster, vm)
			if state := got.VMs[vm]; state.Original == nil || state.Hold.Active(now.Add(-day)) == nil ||
				len(got.Operations) != operations || len(got.Learning.Guard.VMs) == 0 ||
				knownOf(got.Record, vm) < 28*day {
				t.Errorf("it has %d operations, %s and %+v", len(got.Operations), knownOf(got.Record, vm), state)
			}
			if kept := len(got.Learning.Hybrid) > 0; kept != (c.extraLearning == 0) {
				t.Errorf("the strategies' state is kept: %t", kept)
			}
		})
	}
}

func TestAGroupOfTooManyMachinesSaysSoAndKeepsItsLastRecord(t *testing.T) {
	t.Parallel()
	c := newClient()
	stored, cluster := overflowing(t, c, 128, 40)
	if err := stored.Save(t.Context()); fault.ReasonOf(err) != "StateTooLarge" {
		t.Errorf("got %v", err)
	}
	load(t, c, cluster, cluster.Spec.VMs[0].Name)
}

func TestAWildPastLosesOnlyItsOldestDays(t *testing.T) {
	t.Parallel()
	c, cluster := newClient(), chained(policy.MostGroupApps, 2, 0)
	vm := cluster.Spec.VMs[0].Name
	stored := load(t, c, cluster, vm)
	addNoisyWeeks(&stored.Past, groupOf(cluster, vm), 3)
	check(t, stored.Save(t.Context()))
	logSizes(t, stored)
	if known := knownOf(load(t, c, cluster, vm).Record, vm); known < 28*day || known >= history.Kept {
		t.Errorf("%s are kept", known)
	}
}

func TestAPastThatIsApartMayBeLostAndGoesWithItsGroup(t *testing.T) {
	t.Parallel()
	c := newClient()
	stored, cluster := overflowing(t, c, 4, 400)
	vm := cluster.Spec.VMs[0].Name
	check(t, stored.Save(t.Context()))
	if diff := cmp.Diff(stored.file.OwnerReferences, get(t, c, stored.past.Name).OwnerReferences); diff != "" {
		t.Error(diff)
	}

	check(t, c.Delete(t.Context(), stored.past.ConfigMap))
	again := load(t, c, cluster, vm)
	if again.VMs[vm].Original == nil || len(again.Past.VMs) > 0 {
		t.Errorf("got %+v, and the past of %d VMs", again.VMs[vm], len(again.Past.VMs))
	}
	again.Past = stored.Past
	check(t, again.Save(t.Context()))

	alone := load(t, c, newCluster(vm), vm)
	if known, left := knownOf(alone.Record, vm), len(contents(t, c)); known < 28*day || left != 2 {
		t.Errorf("the VM has %s, in %d ConfigMaps", known, left)
	}
}

func Test128VMsWith512AppTuningsAreStored(t *testing.T) {
	t.Parallel()
	var vms, apps []string
	for i := range 128 {
		vms = append(vms, fmt.Sprint("vm", i))
		for j := range 4 {
			apps = append(apps, fmt.Sprintf("app%d-%d: vm%d; threads pool", i, j, i))
		}
	}
	c, cluster := newClient(), newCluster(strings.Join(vms, " "), apps...)
	store := mustServe(t, c, cluster)
	for i, group := range cluster.Groups() {
		stored, err := store.Load(t.Context(), group.Members().ID())
		check(t, err)
		// The groups are alike, so one is enough to learn until its state has stopped growing.
		if i == 0 {
			learn(stored.Record, group, engine.Hybrid, 300)
			addNoisyWeeks(&stored.Past, group.Members(), 0.3)
		}
		addWork(stored.Record, group, 1, 200)
		check(t, stored.Save(t.Context()))
		if taken := len(stored.file.BinaryData[dataKey]); taken > maxStored/10 {
			t.Errorf("a group takes %d KiB", taken>>10)
		}
	}
	if whole := readAll(t, c); len(whole.VMs) != 128 || len(whole.Apps) != 512 {
		t.Errorf("%d VMs and %d applications are stored", len(whole.VMs), len(whole.Apps))
	}
}

// Format 1 had no limit on applications or parameters, and its window repeated each machine for each application.
func TestTheLargestRecordOfFormat1Migrates(t *testing.T) {
	t.Parallel()
	one := newCluster("vm", "app: vm; "+strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyzABCDEF", ""), " "))
	var learnt Record
	learn(&learnt, one.Groups()[0], engine.Hybrid, 60)
	addWork(&learnt, one.Groups()[0], 1, 0)

	// At about 5 KiB each, this many such applications filled a ConfigMap.
	const count = 200
	var old format1
	var vms, apps []string
	for i := range count {
		vm, app := fmt.Sprint("vm", i%128), fmt.Sprint("app", i)
		vms, apps = append(vms, vm), append(apps, app+": "+vm)
		tuner.Put(&old.VMs, vm, learnt.VMs["vm"])
		tuner.Put(&old.Apps, app, learnt.Apps["app"])
		tuner.Put(&old.Learning.Hybrid, app, learnt.Learning.Hybrid["app"])
	}
	plain, err := json.Marshal(document[format1]{Version: 1, Record: &old})
	check(t, err)
	const start, end = `,"window":{"apps":{"app0":"`, `"}}}}`
	rest := strings.TrimSuffix(string(plain), "}}")
	padded := rest + start + strings.Repeat("x", 32<<20-len(rest+start+end)) + end

	c := holding(t, []byte(padded))
	mustServe(t, c, newCluster(strings.Join(vms[:128], " "), apps...))
	if whole := readAll(t, c); len(whole.Apps) != count || len(whole.Learning.Hybrid) != count {
		t.Errorf("%d applications are left, %d with what they learnt", len(whole.Apps), len(whole.Learning.Hybrid))
	}
}

func TestAHostileConfigMapTakesLittleMemory(t *testing.T) {
	list := func(element string) func(int) string {
		return func(n int) string { return "[" + strings.Repeat(element+",", n) + element + "]" }
	}
	named := func(element string) func(int) string {
		return func(n int) string {
			var text strings.Builder
			for i := range min(n, 400_000) {
				fmt.Fprintf(&text, `"%x":%s,`, i, element)
			}
			return "{" + text.String() + `"":` + element + "}"
		}
	}
	text := func(part string) func(int) string {
		return func(n int) string { return `"` + strings.Repeat(part, 7*n/len(part)) + `"` }
	}
	for _, c := range []struct {
		around string
		value  func(n int) string
	}{
		{`"operations":%s`, list("0")},
		{`"DECISIONS":%s`, list("null")},
		{`"\u0068istory":%s`, list("{}")},
		{`"vms":%s`, named("{}")},
		{`"history":%s`, list(`{"apps":{"":{}}}`)},
		{`"engine":{"hybrid":%s}`, named(`{"value":{}}`)},
		{`"engine":{"hybrid":{"a":{"value":{"model":{"samples":%s}}}}}`, list("0")},
		{`"restored":%s`, text(`\n`)},
		{`"restored":%s`, text("\xff")},
	} {
		for version, limit := range map[int]int{1: maxIndex, Version: maxGroup} {
			// The most is taken by what is only just let through.
			for n := limit / 8; n > 10_000; n /= 2 {
				plain := fmt.Sprintf(`{"version":%d,"record":{`+c.around+`}}`, version, c.value(n))
				api := newClient()
				check(t, api.Create(t.Context(), configMap("hostile", gzipped(t, plain))))
				var err error
				taken := heap.Peak(func() { _, _, err = read(t.Context(), api, shop.Namespace, "hostile", limit) })
				if taken > int64(3*limit) {
					t.Errorf("%s of %d took %d MiB in format %d", c.around, n, taken>>20, version)
				}
				if err == nil || !strings.Contains(err.Error(), "more than") {
					break
				}
			}
		}
	}
}
