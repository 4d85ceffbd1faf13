package xen_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
)

// withStandbys grants the stopped domains web-a and web-b, with that much memory in their config files.
func withStandbys(t *testing.T, memories [2]int64) (*fixture, *platformtest.ScaleFixture) {
	t.Helper()
	f := newFixture(t)
	f.vm.Replicas = &v1alpha1.Replicas{Min: 1, Max: 3, Standby: []string{"web-a", "web-b"}}
	for i, name := range f.vm.Replicas.Standby {
		guest, file := xltest.NewGuest(name), "/etc/xen/"+name+".cfg"
		guest.TargetMemory, guest.MaxMemory = memories[i], memories[i]
		f.host.Edit(func() { f.host.ConfigFiles[file] = guest })
		f.create(&v1alpha1.XenDomain{ObjectMeta: metav1.ObjectMeta{Namespace: f.name, Name: name}})
		f.check(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			var host v1alpha1.XenHost
			f.check(api.Get(t.Context(), client.ObjectKey{Name: f.name}, &host))
			host.Spec.Domains = append(host.Spec.Domains,
				v1alpha1.XenGrant{Name: name, Namespace: f.name, ConfigFile: file})
			return api.Update(t.Context(), &host)
		}))
	}
	// Until its agent has seen the grant, a domain is refused, which AwaitRunning waits out.
	s := &platformtest.ScaleFixture{T: t, Platform: f.platform, Namespace: f.name, VM: f.vm}
	s.AwaitRunning("web")
	return f, s
}

func TestScalingStandbys(t *testing.T) {
	f, s := withStandbys(t, [2]int64{1024, 2048})
	s.RunContract([3]string{"web", "web-a", "web-b"})
	s.Scale(2)
	s.AwaitRunning("web", "web-a")
	if f.host.Guest("web-a").ID == 0 || f.host.Guest("web-b").ID != 0 {
		t.Errorf("the host runs web-a as %d and web-b as %d, want only the first", f.host.Guest("web-a").ID,
			f.host.Guest("web-b").ID)
	}
}

func TestStandbyWithoutRoomIsPassedOver(t *testing.T) {
	_, s := withStandbys(t, [2]int64{65536, 1024})
	s.Scale(2)
	s.AwaitRunning("web")
	if refused := s.Fleet().Refused; refused == nil || refused.Reason != "NoRoom" {
		t.Errorf("the fleet tells of %#v, want NoRoom", refused)
	}
	s.Scale(2)
	s.AwaitRunning("web", "web-b")
	s.Refuses(3, "NoRoom")
	s.AwaitRunning("web", "web-b")
	// The refusal was given, so the next call asks again.
	s.Scale(3)
}

// lateClock is past the time for which an agent's report is trusted.
type lateClock struct{}

func (lateClock) Now() time.Time                    { return time.Now().Add(time.Hour) }
func (c lateClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func TestStandbyOnASilentHostIsOffAndOutOfReach(t *testing.T) {
	f, s := withStandbys(t, [2]int64{1024, 1024})
	f.platform.Clock = lateClock{}
	s.Refuses(2, "CountOutOfReach")
	machines, err := f.platform.Inspect(t.Context(), f.name, f.vm)
	if err != nil || len(machines) != 3 || machines[0].Progress != platform.Unreachable ||
		machines[1].Progress != platform.Stopped {
		t.Errorf("got %#v and %v, want the entry's own domain Unreachable and its standbys Stopped", machines, err)
	}
}
