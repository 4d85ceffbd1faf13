//go:build xen

package xenlab

import (
	"fmt"
	"path/filepath"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/test/controlplane"
)

// hvmOverhead is what xl list leaves out of the guest's size, in MiB: video memory, and 1 MiB that libxl keeps back.
const hvmOverhead = 8 + 1

func TestRealHVM(t *testing.T) {
	r := newRig(t)
	r.xen.put(t, filepath.Join(must(controlplane.Root())(t), "bin", "xenlab", "hvm.cpio"), "hvm.cpio")
	r.sh("cd / && cpio -id </share/hvm.cpio && xl create -q /etc/xen/hvm.cfg")
	r.startAgent("agent", "", "xen-agent")
	r.apply(fmt.Sprintf(host, "xenlab", `{name: hvm, namespace: shop}`))

	for _, step := range []struct {
		spec               string
		memory, vcpus, cap int
	}{
		{`{"memory": "224Mi"}`, 224, 1, 0},
		{`{"memory": "384Mi"}`, 384, 1, 0},
		{`{"cpu": "1500m", "memory": "256Mi"}`, 256, 2, 150},
		{`{"cpu": "800m"}`, 256, 2, 80},
	} {
		r.awaitReport("hvm")
		r.request("hvm", step.spec, "Done")
		id := int(r.domain("hvm").Status.ID)
		want := shown{ID: id, Memory: step.memory - hvmOverhead, VCPUs: step.vcpus, Cap: step.cap}
		r.wait(fmt.Sprintf("xl to show %+v", want), func() bool { return r.show("hvm") == want })
	}

	spare := func() int64 {
		host := &v1alpha1.XenHost{}
		r.get("", "xenlab", host)
		return protocol.Size(host.Status.Spare).Memory
	}
	signalQEMU := func(signal string, state v1alpha1.XenDomainState) {
		r.sh("kill -%s $(xenstore-read /local/domain/$(xl domid hvm)/image/device-model-pid)", signal)
		r.wait("the guest to be "+string(state), func() bool { return r.domain("hvm").Status.State == state })
	}
	signalQEMU("STOP", v1alpha1.XenDomainTransitioning)
	if spare() <= 0 {
		t.Error("a QEMU that hangs left the host nothing to spare")
	}
	signalQEMU("CONT", v1alpha1.XenDomainRunning)
}
