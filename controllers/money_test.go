package controllers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// startWithBounds runs one VM of 2 CPU and 2Gi, which only its bounds give a reason to change.
func startWithBounds(t *testing.T, mode v1alpha1.Mode, bounds string) *shop {
	t.Helper()
	s := newNamespace(t)
	s.create(standin.NewVM(s.namespace, "web", resources.Size{CPU: 2000, Memory: 2048}))
	s.cluster.Spec.Mode, s.cluster.Spec.Goal, s.cluster.Spec.VMs = mode, v1alpha1.GoalUtilization, nil
	s.must(yaml.UnmarshalStrict([]byte("[{name: web, kubevirt: {virtualMachine: web}, "+bounds+"}]"), &s.cluster.Spec.VMs))
	s.create(&s.cluster)
	startOperator(t, s.namespace, labels.Everything(), func(options *operator.Options) {
		options.Prices = price.Prices{Core: 30, GiB: 5, Currency: "EUR"}
	})
	return s
}

// exported is one of the operator's own gauges, by the values of its labels in the order of their names.
func (s *shop) exported(name string) map[string]float64 {
	families, err := ctrlmetrics.Registry.Gather()
	s.must(err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var key []string
			for _, label := range metric.GetLabel() {
				key = append(key, label.GetValue())
			}
			if i := slices.Index(key, s.namespace); i >= 0 && family.GetName() == name {
				values[strings.Join(slices.Delete(key, i, i+1), " ")] = metric.GetGauge().GetValue()
			}
		}
	}
	return values
}

func TestAdviceIsPricedAndCountsAsSavedOnceOthersHaveAppliedIt(t *testing.T) {
	s := startWithBounds(t, v1alpha1.ModeRecommend, `cpu: {min: "1", max: "1"},
  usage: {cpu: "0.1 * max(max_over_time(up[$window]))", memory: "0.1 * max(max_over_time(up[$window]))"}`)
	nothing := v1alpha1.MonthlySaving{Amount: "0.00", Scheduler: "0.00"}
	oneCPU := v1alpha1.MonthlySaving{Amount: "30.00", Scheduler: "3.00"}
	shows := func(want v1alpha1.Monthly) func() bool {
		return func() bool { return s.cluster.Status.Monthly != nil && *s.cluster.Status.Monthly == want }
	}
	s.await("the advice in money", shows(v1alpha1.Monthly{Cost: "70.00", Saved: nothing, Possible: oneCPU}))
	if prices := s.cluster.Status.Prices; prices.Currency != "EUR" || !strings.Contains(prices.Note, "is the default") {
		t.Errorf("the prices are %+v", prices)
	}
	if diff := cmp.Diff(map[string]float64{
		"EUR possible guests shop": 30, "EUR possible scheduler shop": 3,
		"EUR saved guests shop": 0, "EUR saved scheduler shop": 0,
	}, s.exported("cotuner_monthly_saving")); diff != "" {
		t.Error(diff)
	}

	s.patch(s.vm("web"), `{"spec": {"template": {"spec": {"domain": {"cpu": {"sockets": 1}}}}}}`)
	s.await("word of the restart", func() bool { return strings.Contains(s.cluster.Status.VMs[0].Message, "restart") })
	if saved := s.cluster.Status.Monthly.Saved; saved != nothing {
		t.Errorf("before the restart it has saved %+v", saved)
	}
	instance := &virtv1.VirtualMachineInstance{}
	s.must(api.Get(t.Context(), s.key("web"), instance))
	s.must(api.Delete(t.Context(), instance))
	s.await("the saving", shows(v1alpha1.Monthly{Cost: "40.00", Saved: oneCPU, Possible: nothing}))
}

func TestAnEventSaysThatAResizeIsAMigration(t *testing.T) {
	s := startWithBounds(t, v1alpha1.ModeAuto, `memory: {min: 2304Mi, max: 2304Mi}`)
	s.await("the event and the decision", func() bool {
		var events eventsv1.EventList
		s.must(api.List(t.Context(), &events, client.InNamespace(s.namespace)))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Reason == "Change" && strings.HasPrefix(e.Note, "web from 2 CPU, 2Gi to 2 CPU, 2.25Gi, by migration: ")
		}) && slices.ContainsFunc(s.cluster.Status.Decisions, func(d v1alpha1.Decision) bool {
			return d.Method == v1alpha1.MethodMigration && d.To == "2 CPU, 2304Mi"
		})
	})
}
