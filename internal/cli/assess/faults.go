package assess

import (
	"slices"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

// historyFaults says once what Prometheus lacks for many VMs.
func historyFaults(vms []VM) (faults []*fault.Fault) {
	var unread, silent, withoutCPU, withoutMemory []VM
	var longest int
	for _, vm := range vms {
		longest = max(longest, vm.HistoryHours)
		switch {
		case vm.unread != nil:
			unread = append(unread, vm)
		case vm.Machines == 0:
		case !vm.use.cpuKnown() && !vm.use.memoryKnown():
			silent = append(silent, vm)
		case !vm.use.cpuKnown():
			withoutCPU = append(withoutCPU, vm)
		case !vm.use.memoryKnown():
			withoutMemory = append(withoutMemory, vm)
		}
	}
	faults = unreadFaults(unread)
	add := func(lacking []VM, what, fix string) {
		if len(lacking) > 0 {
			faults = append(faults, fault.New(fault.Empty, "Prometheus has no %s from the last day for %s; %s",
				what, some(lacking), fix))
		}
	}
	add(silent, "use", "check that it scrapes virt-handler or the Xen agent, and keeps their labels")
	add(withoutCPU, "CPU use", "check that it keeps the counters of CPU time")
	add(withoutMemory, "memory use", "a KubeVirt guest needs the virtio balloon driver, and a Xen guest the reporter")
	if short := retentionFault(time.Duration(longest) * time.Hour); short != nil {
		faults = append(faults, short)
	}
	return faults
}

// unreadFaults joins the VMs that failed alike. A query's fault names its VM, which is no difference.
func unreadFaults(unread []VM) (faults []*fault.Fault) {
	cause := func(vm VM) string {
		_, after, _ := strings.Cut(vm.unread.Message, "cannot be read: ")
		return after
	}
	for len(unread) > 0 {
		first := unread[0]
		differs := func(vm VM) bool { return cause(vm) != cause(first) }
		alike := slices.DeleteFunc(slices.Clone(unread), differs)
		faults = append(faults, fault.New(first.unread.Reason,
			"there is no advice for %s: %v", some(alike), first.unread))
		unread = slices.DeleteFunc(unread, func(vm VM) bool { return !differs(vm) })
	}
	return faults
}

func retentionFault(longest time.Duration) *fault.Fault {
	needs, lost := tuner.DefaultRequiredHistory, "a saving"
	if longest >= needs {
		needs, lost = needs+week.Length, "the back-test"
	}
	if longest == 0 || longest >= needs {
		return nil
	}
	return fault.New("ShortRetention", "Prometheus holds at most %s of any VM, and %s needs %s; unless they are all "+
		"new, raise its retention to 15d or more, or give --prometheus a long-term store",
		week.Span(longest), lost, week.Span(needs))
}
