package controllers_test

import (
	"os"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// health is what Flux, through kstatus, and Argo CD, through our Lua check, make of an object.
type health struct {
	flux kstatus.Status
	argo string
}

var (
	healthy     = health{kstatus.CurrentStatus, "Healthy"}
	suspended   = health{kstatus.CurrentStatus, "Suspended"}
	progressing = health{kstatus.InProgressStatus, "Progressing"}
	failed      = health{kstatus.FailedStatus, "Degraded"}
)

func (s *shop) wantHealth(object client.Object, want health) {
	s.t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	s.must(err)
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: content})
	s.must(err)
	if got := (health{result.Status, s.argoHealth(object)}); got != want {
		s.t.Errorf("%s is %v (%s), want %v", object.GetName(), got, result.Message, want)
	}
}

// argoHealth runs the check in the interpreter that Argo CD uses.
func (s *shop) argoHealth(object client.Object) string {
	s.t.Helper()
	var checks corev1.ConfigMap
	text, err := os.ReadFile("../examples/argocd/health.yaml")
	s.must(err)
	s.must(yaml.UnmarshalStrict(text, &checks))
	kind, err := api.GroupVersionKindFor(object)
	s.must(err)

	var seen struct {
		Status struct {
			ObservedGeneration int64              `json:"observedGeneration"`
			Conditions         []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	text, err = yaml.Marshal(object)
	s.must(err)
	s.must(yaml.Unmarshal(text, &seen))

	vm := lua.NewState()
	defer vm.Close()
	table := func(fields map[string]lua.LValue) *lua.LTable {
		made := vm.NewTable()
		for name, value := range fields {
			made.RawSetString(name, value)
		}
		return made
	}
	conditions := vm.NewTable()
	for _, c := range seen.Status.Conditions {
		conditions.Append(table(map[string]lua.LValue{
			"type": lua.LString(
				c.Type,
			),
			"status":  lua.LString(c.Status),
			"reason":  lua.LString(c.Reason),
			"message": lua.LString(c.Message),
		}))
	}
	vm.SetGlobal("obj", table(map[string]lua.LValue{
		"metadata": table(map[string]lua.LValue{"generation": lua.LNumber(object.GetGeneration())}),
		"status": table(
			map[string]lua.LValue{
				"observedGeneration": lua.LNumber(seen.Status.ObservedGeneration),
				"conditions":         conditions,
			},
		),
	}))
	s.must(vm.DoString(checks.Data["resource.customizations.health."+kind.Group+"_"+kind.Kind]))
	return vm.GetField(vm.Get(-1), "status").String()
}
