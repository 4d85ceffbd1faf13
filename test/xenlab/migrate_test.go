//go:build xen

package xenlab

import (
	"fmt"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

func (r *rig) migrates() {
	r.request("standby", `{"runState": "Running"}`, "Done")
	r.awaitReport("standby")

	// The lab has one host, so a second agent in the same dom0 plays the peer.
	r.apply(fmt.Sprintf(host, "twin", standbyGrant+busyGrant))
	r.startAgent("twin", "", "xen-agent", "--host=twin", "--metrics-bind-address=0", "--period=10s")

	// Debian's Xen cannot migrate a PV guest, which must come to no harm.
	before := r.show("busy")
	r.migrate("busy")
	r.wantAnswer("busy", "XLFailed")
	r.wantUnchanged("busy", before)

	// QEMU's nested paging can triple-fault a PVH guest at any moment. Only a try in which Xen logs that is repeated.
	// Each has a cap of its own, as an unchanged spec is no new request.
	for _, millicores := range []int{900, 800, 700} {
		r.sh("xl dmesg -c")
		err := r.migratePVH(millicores)
		if err == nil {
			return
		}
		if !strings.Contains(r.sh("xl dmesg"), "Triple fault") {
			r.Fatalf("%v", err)
		}
		r.Logf("the emulator reset the guest: %v", err)
	}
	r.Fatalf("the emulator reset the guest in every try")
}

// migratePVH caps the PVH guest, and checks that it arrives as it left.
func (r *rig) migratePVH(millicores int) error {
	r.wait("the agent to see the guest's present boot", func() bool {
		status := r.domain("standby").Status
		return status.State == v1alpha1.XenDomainRunning && int(status.ID) == r.show("standby").ID
	})
	r.awaitReport("standby")
	r.ask("standby", fmt.Sprintf(`{"cpu": "%dm"}`, millicores))
	if err := r.answered("standby", "Done"); err != nil {
		return err
	}

	want := r.show("standby")
	from := r.migrate("standby")
	if err := r.answered("standby", "Done"); err != nil {
		return err
	}
	to := r.domain("standby").Status
	if to.Host == from.Host || to.UUID != from.UUID || to.ID == from.ID {
		return fmt.Errorf("its status went from %+v to %+v", from, to)
	}
	r.awaitReport("standby")
	want.ID = int(to.ID)
	if got := r.show("standby"); got != want {
		return fmt.Errorf("it arrived as %+v, want %+v", got, want)
	}
	return nil
}

// migrate sends a domain to the other agent, and returns its status from before.
// Both agents see every domain, so on a starved machine either may have taken it over from a silent twin.
func (r *rig) migrate(name string) v1alpha1.XenDomainStatus {
	r.Helper()
	r.wait("both agents",
		func() bool { return r.hostReason("xenlab") == "Reporting" && r.hostReason("twin") == "Reporting" })
	from := r.domain(name).Status
	r.ask(name, `{"host": "`+map[string]string{"xenlab": "twin", "twin": "xenlab"}[from.Host]+`"}`)
	return from
}
