package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func (s *shop) annotate(id, request string) {
	s.t.Helper()
	s.patch(&s.cluster, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.RequestPrefix+id, request))
}

func (s *shop) awaitRequest(id string, state v1alpha1.RequestState, words string) {
	s.t.Helper()
	s.await(fmt.Sprintf("request %s to be %s", id, state), func() bool {
		return slices.ContainsFunc(s.cluster.Status.Requests, func(r v1alpha1.RequestStatus) bool {
			return r.ID == id && r.State == state && strings.Contains(r.Message, words)
		})
	})
}

func TestARequestIsAnsweredAtOnceWhateverTheInterval(t *testing.T) {
	s := newNamespace(t)
	s.cluster.Spec.Interval.Duration = time.Hour
	s.create(standin.NewVM(s.namespace, "web", resources.Size{CPU: 1000, Memory: 1024}), &s.cluster)
	startOperator(t, s.namespace, labels.Everything())
	s.await("the first pass", func() bool { return len(s.cluster.Status.VMs) > 0 && s.cluster.Status.VMs[0].Current != nil })
	now := time.Now().UTC().Format(time.RFC3339)
	for id, c := range map[string]struct{ request, words string }{
		"new":     {`{action: Revert, time: "` + now + `", vm: web}`, "no original values"},
		"stray":   {`{action: Revert, time: "` + now + `", vm: wbe}`, "no such VM"},
		"typo":    {`{action: approve, time: "` + now + `", vm: web}`, "Approve or Revert"},
		"untimed": {`{action: Revert, vm: web}`, "time must be"},
		"blank":   {`{action: Approve, time: "` + now + `", vm: web}`, "lists its changes"},
		"garbage": {`yes`, "cannot be read"},
	} {
		s.annotate(id, c.request)
		s.awaitRequest(id, v1alpha1.RequestRefused, c.words)
	}
}

func TestAnApprovalOutlastsTheOperatorAndItsRevertWaitsForAFreeze(t *testing.T) {
	s := newShop(t)
	s.cluster.Spec.VMs = s.cluster.Spec.VMs[:1]
	s.must(yaml.UnmarshalStrict(fmt.Appendf(nil, `{goal: Utilization, freezes: [{name: sale, start: %q, end: %q,
  minimum: {memory: 3Gi}}]}`, time.Now().UTC().Format(time.RFC3339), time.Now().Add(time.Hour).UTC().Format(time.RFC3339)),
		&s.cluster.Spec))
	s.cluster.Spec.VMs[0].CPU = nil
	s.create(&s.cluster)
	memory := func() int64 { guest, _ := kubeVirt.Guest(s.key("web")); return guest.Size.Memory }
	s.await("the minimum to be advised", func() bool {
		vms := s.cluster.Status.VMs
		return len(vms) > 0 && vms[0].Recommended != nil && vms[0].Method == v1alpha1.MethodMigration &&
			resources.SizeOf(*vms[0].Recommended).Memory == 3072
	})
	now := time.Now().UTC().Format(time.RFC3339)
	s.annotate("grow", `{action: Approve, time: "`+now+`", vm: web,
  changes: [{target: web, from: "1 CPU, 1Gi", to: "1 CPU, 3Gi"}]}`)
	s.await("the resize", func() bool { return s.vm("web").Generation > 1 })
	s.stop()
	startOperator(t, s.namespace, labels.Everything())
	s.awaitRequest("grow", v1alpha1.RequestDone, "")

	s.annotate("back", `{action: Revert, time: "`+now+`", vm: web}`)
	s.awaitRequest("back", v1alpha1.RequestWaiting, "freeze sale")
	if memory() != 3072 || s.cluster.Generation != 1 {
		t.Errorf("web has %d MiB, and the policy is at generation %d", memory(), s.cluster.Generation)
	}
	s.patch(&s.cluster, `{"spec": {"freezes": null}}`)
	s.awaitRequest("back", v1alpha1.RequestDone, "left alone")
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionTunable, "Reverted", "edit the policy")
	if memory() >= 3072 {
		t.Errorf("web still has %d MiB", memory())
	}
}
