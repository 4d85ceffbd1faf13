package kubevirt

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	virtv1 "kubevirt.io/api/core/v1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// vmShape is what a VM of testdata/shapes can do between 1 CPU with 1Gi and 16 CPUs with 32Gi.
type vmShape struct {
	// series is listed as its instancetypes.
	series string
	// first is what it reaches live as it comes, and least what a restart takes it down to.
	first, least resources.Size
	// then is what it reaches live after that restart.
	then resources.Size
	// obstacles are the reasons that it gives as it comes.
	obstacles string
}

var vmShapes = map[string]vmShape{
	"example-cores":   {"", size(2, 8), size(1, 1), size(16, 32), "MemoryCeiling CPUTopology"},
	"example-decimal": {"", inMiB(1, 1952), size(1, 1), size(16, 32), "CPUCeiling NoMemoryHotplug CPUTopology"},
	"example-tiny":    {"", inMiB(1, 128), inMiB(1, 128), inMiB(16, 128), "CPUCeiling NoMemoryHotplug CPUTopology"},

	"harvester-default": {"", size(4, 8), size(1, 1), size(1, 1), "CPUCeiling CPULimit MemoryLimit MemoryRequest"},
	"harvester-hotplug": {
		"", size(8, 16), size(1, 1), size(4, 4), "CPUCeiling MemoryCeiling MemoryRequest CPUCeiling MemoryCeiling",
	},

	"import-linux":      {"", size(16, 32), inMiB(1, 1536), size(16, 32), "PreferenceMinimum"},
	"import-one-socket": {"", size(16, 32), inMiB(1, 1536), size(16, 32), "PreferenceMinimum"},
	"import-requests":   {"", size(8, 8), size(1, 1), size(16, 32), "CPUCeiling MemoryCeiling MemoryRequest"},
	"import-win11":      {"", size(4, 32), size(2, 4), size(2, 32), "WindowsSockets PreferenceMinimum"},
	"import-windows":    {"", size(16, 32), size(1, 2), size(16, 32), "PreferenceMinimum"},

	"template-highperf": {"", size(8, 32), size(1, 1), size(16, 32), "CPUCeiling"},
	"template-rhel":     {"", size(8, 32), size(1, 1), size(16, 32), "CPUCeiling"},
	"template-windows":  {"", size(8, 32), size(1, 1), size(16, 32), "CPUCeiling"},

	"type-cx1": {
		"cx1", size(2, 4), size(1, 2), size(1, 2), "NoMemoryHotplug InstancetypeCeilings PreferenceMinimum",
	},
	"type-inferred":   {"u1", size(4, 16), size(1, 4), size(4, 16), "CPUCeiling MemoryCeiling PreferenceMinimum"},
	"type-o1":         {"o1", size(2, 8), size(1, 4), size(1, 4), "CPUCeiling MemoryRequest PreferenceMinimum"},
	"type-spread":     {"u1", size(4, 16), size(2, 8), size(4, 16), "CPUCeiling InstancetypeMismatch"},
	"type-u1-rhel":    {"u1", size(4, 16), size(1, 4), size(4, 16), "CPUCeiling MemoryCeiling PreferenceMinimum"},
	"type-u1-windows": {"u1", size(4, 16), size(1, 4), size(4, 16), "CPUCeiling PreferenceMinimum"},
}

func inMiB(cores, memory int64) resources.Size {
	return resources.Size{CPU: cores * core, Memory: memory}
}

// apply creates the objects of a file in testdata/shapes, as strictly as kubectl does.
func (f *fixture) apply(shape string) error {
	file, err := os.Open(filepath.Join("testdata", "shapes", shape+".yaml"))
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := utilyaml.NewYAMLToJSONDecoder(file); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		object.SetNamespace(f.key.Namespace)
		if err := kubeVirt.Client.Create(f.Context(), &object, client.FieldValidation("Strict")); err != nil {
			return err
		}
	}
}

func newShape(t *testing.T, name string) (*fixture, platform.Machine) {
	t.Helper()
	f := newFixture(t)
	f.key.Name, f.target.KubeVirt.VirtualMachine = name, name
	f.target.CPU, f.target.Memory = bounds("1", "16"), bounds("1Gi", "32Gi")
	if series := vmShapes[name].series; series != "" {
		for _, suffix := range []string{".medium", ".large", ".xlarge"} {
			f.target.KubeVirt.Instancetypes = append(f.target.KubeVirt.Instancetypes, series+suffix)
		}
	}
	f.must(f.apply(name))
	return f, f.in(platform.Settled)
}

// podRequests is what the scheduler holds for the VM, with hugepages counted as memory.
func (f *fixture) podRequests() resources.Size {
	f.Helper()
	var vmi virtv1.VirtualMachineInstance
	f.must(kubeVirt.Client.Get(f.Context(), f.key, &vmi))
	asked := standin.LauncherPod(&vmi).Spec.Containers[0].Resources.Requests
	pages := asked[corev1.ResourceHugePagesPrefix+"2Mi"]
	return resources.Size{CPU: asked.Cpu().MilliValue(), Memory: mebibytes(asked.Memory()) + mebibytes(&pages)}
}

// extremes are the least and the most that a machine can have of a span, inside its bounds.
func extremes(m platform.Machine, span resources.Span) (least, most resources.Size) {
	least, most = span.Floor.Max(size(1, 1)).Min(m.Size), span.Ceiling.Min(size(16, 32))
	if shapes := slices.DeleteFunc(m.Shapes, func(s resources.Size) bool { return !span.Holds(s) }); len(shapes) > 0 {
		return shapes[0], shapes[len(shapes)-1]
	}
	return least, most
}

func (want vmShape) check(t *testing.T, name string) {
	t.Helper()
	f, first := newShape(t, name)
	var reasons []string
	for _, obstacle := range first.Obstacles {
		reasons = append(reasons, string(obstacle.Reason))
	}
	got := vmShape{series: want.series, obstacles: strings.Join(reasons, " ")}
	got.least, _ = extremes(f.in(platform.Settled), first.Limits.Restart)
	_, got.first = extremes(f.in(platform.Settled), first.Limits.Live)

	held := f.podRequests()
	small := f.restart(first, got.least)
	freed, given := held.Minus(f.podRequests()), first.Size.Minus(small.Size)
	counted := first.Overcommit.Freed(given)
	if given.CPU > 0 && freed.CPU <= 0 || given.Memory > 0 && freed.Memory <= 0 || freed.Max(counted) != freed {
		t.Errorf("giving up %v freed %#v, and counts as %#v", given, freed, counted)
	}

	_, got.then = extremes(small, small.Limits.Live)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(vmShape{})); diff != "" {
		t.Fatalf("%s\nobstacles: %v\nafter the restart: %v", diff, first.Obstacles, small.Obstacles)
	}
	f.restart(f.resize(small, got.then), first.Size)

	if got.first != first.Size {
		f, first = newShape(t, name)
		f.resize(first, got.first)
	}
}

// play makes the stand-in a release with its bundle, so a test that calls it must not run in parallel.
func play(t *testing.T, version standin.Version) {
	t.Helper()
	if err := errors.Join(kubeVirt.Play(t.Context(), version), kubeVirt.InstallBundle(t.Context())); err != nil {
		t.Fatal(err)
	}
}

func TestOnV19(t *testing.T) {
	play(t, standin.V19)
	defer play(t, standin.V16)
	t.Run("every shape gives what it can", func(t *testing.T) {
		files, err := filepath.Glob("testdata/shapes/*.yaml")
		if pools := 2; err != nil || len(files) != len(vmShapes)+pools {
			t.Fatalf("%d files for %d shapes: %v", len(files), len(vmShapes), err)
		}
		for name, want := range vmShapes {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				want.check(t, name)
			})
		}
	})
	t.Run("pools", testPoolsOfV19)
	t.Run("the documented pool", func(t *testing.T) { testDocumentedPool(t, "v1.7 and later") })
}

func TestEveryShapeGivesWhatItCanOnV16(t *testing.T) {
	t.Parallel()
	for name, want := range vmShapes {
		if name == "type-cx1" {
			// The series has no ceilings yet, but NUMA passthrough still rules out memory hotplug.
			want.obstacles = "CPUCeiling NoMemoryHotplug PreferenceMinimum"
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want.check(t, name)
		})
	}
}

func testPoolsOfV19(t *testing.T) {
	const narrowed = `{"spec":{"scaleInStrategy":{"proactive":{"selectionPolicy":{"selectors":{}}}}}}`
	for name, test := range map[string]struct {
		shape, patch string
		deletes      bool
	}{
		"v1alpha1 deletes its last member": {"pool-alpha", `{}`, true},
		"v1beta1 deletes its last member":  {"pool-beta", `{}`, true},
		"with selectors it is only halted": {"pool-beta", narrowed, false},
		"an unmanaged pool halts it":       {"pool-beta", `{"spec":{"scaleInStrategy":{"unmanaged":{}}}}`, false},
		"an opportunistic pool halts it":   {"pool-beta", `{"spec":{"scaleInStrategy":{"opportunistic":{}}}}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScaling(t, v1alpha1.KubeVirtTarget{Pool: test.shape})
			first, second := test.shape+"-0", test.shape+"-1"
			s.base.eventually("the pool is created", func() bool { return s.base.apply(test.shape) == nil })
			s.edit(&poolv1.VirtualMachinePool{}, test.shape, test.patch)
			s.AwaitRunning(first)
			s.Scale(2)
			s.AwaitRunning(first, second)
			s.Scale(1)
			s.AwaitRunning(first)
			if test.deletes {
				s.wantMembers(first)
			} else {
				s.wantMembers(first, second)
			}
			s.base.key.Name, s.base.target = first, s.VM
			if test.deletes {
				s.base.resize(s.base.restart(s.base.in(platform.Settled), size(1, 1)), size(8, 8))
			}
		})
	}
}

// testDocumentedPool applies the line of the docs that is for some releases, as strictly as kubectl does.
func testDocumentedPool(t *testing.T, releases string) {
	t.Helper()
	f := newFixture(t)
	page, err := os.ReadFile("../../../docs/scaling.md")
	f.must(err)
	line := regexp.MustCompile(`(scaleInStrategy: .*) # ` + releases + `\n`).FindSubmatch(page)
	if line == nil {
		t.Fatalf("the docs have no strategy for %s", releases)
	}
	patch, err := utilyaml.ToJSON(slices.Concat([]byte("spec:\n  "), line[1]))
	f.must(err)
	pool := standin.NewPool(f.key.Namespace, "web", 0, size(1, 1))
	f.create(pool)
	strict := client.FieldValidation("Strict")
	f.must(kubeVirt.Client.Patch(t.Context(), pool, client.RawPatch(types.MergePatchType, patch), strict))
	read := memberPool{VirtualMachinePool: pool}
	f.must(read.read(t.Context(), kubeVirt.Client, client.ObjectKeyFromObject(pool)))
	if !read.scaleIn.deletesFromTop() {
		t.Errorf("with %s a member would only be halted", patch)
	}
}

func TestTheDocumentedPoolOnV16(t *testing.T) {
	t.Parallel()
	testDocumentedPool(t, "v1.6")
}

func TestAResizeWaitsForAnUpgradeOfKubeVirt(t *testing.T) {
	f := newFixture(t)
	before := f.boot()
	defer play(t, standin.V16)
	f.must(kubeVirt.BeginUpgrade(t.Context()))
	waiting := f.obstructed("KubeVirtUpgrading")
	if waiting.Postponed == nil || waiting.Limits != before.Limits {
		t.Errorf("postponed by %v, with limits %v after %v", waiting.Postponed, waiting.Limits, before.Limits)
	}
	f.refuses("KubeVirtUpgrading", shared.Resize, waiting, size(3, 3))
	prospects, err := shared.Prospects(t.Context(), []platform.Wish{{Machine: waiting}})
	if f.must(err); reasonOf(prospects[0].Pinned) != "KubeVirtUpgrading" {
		t.Errorf("a move is barred by %v", prospects[0].Pinned)
	}

	f.patchDomain(`{"cpu":{"sockets":3}}`)
	f.telling("waiting for KubeVirt to finish its upgrade")
	play(t, standin.V16)
	f.resize(f.settledAt(size(3, 2)), size(4, 3))
}
