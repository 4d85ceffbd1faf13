package controllers_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
)

func TestAutoBringsAStarvedShopInsideItsSLO(t *testing.T) {
	s := newShop(t)
	s.cluster.Spec.Mode = v1alpha1.ModeAuto
	s.create(&s.cluster, &s.app)
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionSLOMet, "Missed", "")
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionSLOMet, "Met", "store")
	s.wantHealth(&s.cluster, healthy)
	s.wantHealth(&s.app, healthy)

	if settings := s.settings(); settings == starvedSettings ||
		!regexp.MustCompile(`^# Threads\r\nmaxThreads=\d+\r\n$`).MatchString(settings) {
		t.Errorf("the settings are %q", settings)
	}
	for _, name := range []string{"web", "db"} {
		if conditions := s.vm(
			name,
		).Status.Conditions; slices.ContainsFunc(
			conditions,
			func(c virtv1.VirtualMachineCondition) bool {
				return c.Type == virtv1.VirtualMachineRestartRequired
			},
		) {
			t.Errorf("%s needs a restart: %v", name, conditions)
		}
	}
	if db := s.cluster.Status.VMs[1]; db.Current.CPU.Value() != 4 {
		t.Errorf("db lost CPU with no restart window: %+v", db)
	}
	for _, decision := range s.cluster.Status.Decisions {
		if decision.Reason == "" {
			t.Errorf("a decision has no reason: %+v", decision)
		}
	}
	s.await("an event for the threads", func() bool {
		var events eventsv1.EventList
		s.must(api.List(t.Context(), &events, client.InNamespace(s.namespace)))
		return slices.ContainsFunc(events.Items,
			func(e eventsv1.Event) bool { return strings.HasPrefix(e.Note, "store/maxThreads from 50 to ") })
	})
}

func TestRecommendAndSuspendWriteNothing(t *testing.T) {
	s := newShop(t)
	before := s.targets()
	s.create(&s.cluster, &s.app)
	s.await("advice", func() bool {
		parameters := s.app.Status.Parameters
		return len(parameters) == 1 && parameters[0].Current == "50" && parameters[0].Recommended != "" &&
			parameters[0].Recommended != "50" &&
			slices.ContainsFunc(s.cluster.Status.Decisions,
				func(d v1alpha1.Decision) bool { return d.Action == v1alpha1.ActionRecommend })
	})
	s.awaitIntervals(2)

	s.patch(&s.cluster, `{"spec": {"mode": "Auto", "suspend": true}}`)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionReady, "Suspended", "")
	s.wantHealth(&s.cluster, suspended)
	suspendedAt := s.cluster.Status.Intervals

	// Another cluster's progress shows that time enough has passed.
	first := s.cluster.DeepCopy()
	s.cluster = v1alpha1.VMCluster{Spec: *first.Spec.DeepCopy()}
	s.cluster.Name, s.cluster.Spec.Mode, s.cluster.Spec.Suspend = "younger", v1alpha1.ModeRecommend, false
	s.create(&s.cluster)
	s.awaitIntervals(3)
	s.must(api.Get(t.Context(), s.key("shop"), first))
	if after := s.targets(); after != before || first.Status.Intervals != suspendedAt {
		t.Errorf("the targets went from %q to %q, and the intervals from %d to %d", before, after, suspendedAt,
			first.Status.Intervals)
	}
}

func TestARestartOfTheOperatorChangesNothingAndForgetsNothing(t *testing.T) {
	s := newShop(t)
	s.cluster.Spec.Mode = v1alpha1.ModeAuto
	s.create(&s.cluster, &s.app)
	s.await("a first change", func() bool { return s.settings() != starvedSettings })
	s.stop()
	s.stop = startOperator(t, s.namespace, labels.Everything())
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionSLOMet, "Met", "")

	// With a long interval nothing is due, so whatever changes is the restart's doing.
	s.patch(&s.cluster, `{"spec": {"interval": "1h"}}`)
	s.awaitIntervals(0)
	s.await("the last change to land", func() bool { return len(s.record().Operations) == 0 })
	s.stop()
	targets, before := s.targets(), s.record()
	s.must(
		api.Status().
			Patch(t.Context(), &s.cluster, client.RawPatch("application/merge-patch+json", []byte(`{"status": null}`))),
	)
	startOperator(t, s.namespace, labels.Everything())
	s.awaitIntervals(0)
	if diff := cmp.Diff(before, s.record(), cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" ||
		s.targets() != targets {
		t.Errorf("the targets went from %q to %q; the record changed:\n%s", targets, s.targets(), diff)
	}
	if before.Intervals == 0 || s.cluster.Status.Intervals != before.Intervals || len(s.cluster.Status.Decisions) == 0 {
		t.Errorf("after %d intervals, status has %+v", before.Intervals, s.cluster.Status)
	}
}

func (s *shop) record() *record.Record {
	s.t.Helper()
	stored, err := record.Read(s.t.Context(), api, s.key("shop"))
	s.must(err)
	return stored
}

func TestDeletingRestoresOnlyIfAsked(t *testing.T) {
	for _, onDelete := range []v1alpha1.OnDelete{"", v1alpha1.OnDeleteRestore} {
		t.Run(string(onDelete), func(t *testing.T) {
			s := newShop(t)
			s.cluster.Spec.Mode, s.cluster.Spec.OnDelete = v1alpha1.ModeAuto, onDelete
			s.create(&s.cluster, &s.app)
			s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionSLOMet, "Met", "")
			boot, _ := kubeVirt.Guest(s.key("web"))

			s.must(api.Delete(t.Context(), &s.app))
			s.must(api.Delete(t.Context(), &s.cluster))
			s.await("both to go", func() bool {
				return apierrors.IsNotFound(api.Get(t.Context(), s.key("shop"), &s.cluster)) &&
					apierrors.IsNotFound(api.Get(t.Context(), s.key("store"), &s.app))
			})
			if restored := s.settings() == starvedSettings; restored != (onDelete == v1alpha1.OnDeleteRestore) {
				t.Errorf("the settings are %q", s.settings())
			}
			if now, _ := kubeVirt.Guest(s.key("web")); now.Boot != boot.Boot {
				t.Error("web was restarted")
			}
		})
	}
}
