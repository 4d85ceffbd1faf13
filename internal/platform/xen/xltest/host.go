// Package xltest simulates a Xen host behind the xl command, for tests. Like the real one it has no
// floor on memory and lets a guest take all that is free. Its guests follow a change at once.
package xltest

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"cotuner.io/cotuner/internal/platform/xen/xl"
)

// Dom0Memory is what dom0 has of a host's memory. All memory is in MiB.
const Dom0Memory = 1024

// Guest is a simulated domain.
type Guest struct {
	xl.Config
	ID                  int64
	Memory, OnlineVCPUs int64
	// State is as xl list shows it.
	State   string
	CPUTime float64
	// Used is the memory that the guest cannot give up.
	Used int64
	// Silent guests write no new report. Stalled ones follow no resize, shutdown or reboot.
	Silent, Stalled bool
	// Unreadable domains are left out of xl list -l.
	Unreadable bool

	heartbeat, available int64
	// surplus is what the guest gets beyond the figure of a mem-set.
	surplus int64
}

// NewGuest returns an uncapped guest with one of four vCPUs and 1 of 4 GiB, which uses 256 MiB and reports it.
func NewGuest(name string) Guest {
	return Guest{
		Config: xl.Config{Name: name, TargetMemory: 1024, MaxMemory: 4096, VCPUs: 1, MaxVCPUs: 4, Scheduler: "credit2"},
		State:  "-b----", CPUTime: 1, Used: 256,
	}
}

// NewStub returns the domain that runs a guest's QEMU.
func NewStub(guest string) Guest {
	return Guest{
		Config: xl.Config{Name: guest + "-dm", TargetMemory: 144, VCPUs: 1},
		State:  "-b----", CPUTime: 1, Silent: true, Unreadable: true,
	}
}

// Host is a simulated dom0. It implements xl.Machine. Set its fields before use, or through Edit.
type Host struct {
	CPUs, Memory int64
	Guests       []*Guest
	// Files holds files by path, and ConfigFiles the domains that xl create makes of them.
	Files       map[string]string
	ConfigFiles map[string]Guest
	// Peers holds the hosts that ssh reaches, by address.
	Peers map[string]*Host
	// Intercept, if set, sees each command first, and may block or answer in its place.
	Intercept func(xl.Command) *xl.Output

	mutex  sync.Mutex
	lastID int64
	calls  []xl.Command
}

// NewHost returns a host with 8 CPUs and 16 GiB that runs the given guests.
func NewHost(guests ...Guest) *Host {
	host := &Host{
		CPUs: 8, Memory: 16384, ConfigFiles: map[string]Guest{}, Peers: map[string]*Host{},
		Files: map[string]string{"/proc/sys/kernel/random/boot_id": rand.Text()},
	}
	for _, guest := range guests {
		host.Start(guest)
	}
	return host
}

// Start builds a domain with a new ID, and with a new UUID if it has none.
func (h *Host) Start(guest Guest) { h.Edit(func() { h.build(guest) }) }

func (h *Host) build(guest Guest) {
	h.lastID++
	guest.ID, guest.Memory, guest.OnlineVCPUs, guest.heartbeat = h.lastID, guest.TargetMemory, guest.VCPUs, 0
	guest.surplus = 0
	if guest.HVM && guest.MaxMemory > guest.TargetMemory {
		guest.surplus = 1
	}
	if guest.UUID == "" {
		guest.UUID = fmt.Sprintf("aaaaaaaa-0000-0000-0000-%012d", guest.ID)
	}
	h.Guests = append(h.Guests, &guest)
}

// Destroy removes a domain and returns it.
func (h *Host) Destroy(name string) (last Guest) {
	h.EditGuest(name, func(guest *Guest) {
		last = *guest
		h.remove(guest)
	})
	return last
}

func (h *Host) remove(guest *Guest) {
	h.Guests = slices.DeleteFunc(h.Guests, func(other *Guest) bool { return other == guest })
}

// Edit runs change while no command does.
func (h *Host) Edit(change func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change()
}

// EditGuest does the same for the domain with a name, if there is one.
func (h *Host) EditGuest(name string, change func(*Guest)) {
	h.Edit(func() {
		if index := slices.IndexFunc(h.Guests, func(guest *Guest) bool { return guest.Name == name }); index >= 0 {
			change(h.Guests[index])
		}
	})
}

// Guest returns a copy of the domain with a name. Its ID is 0 if there is none.
func (h *Host) Guest(name string) (found Guest) {
	h.EditGuest(name, func(guest *Guest) { found = *guest })
	return found
}

// TakeCalls returns the commands that were run since it was last called.
func (h *Host) TakeCalls() (calls []xl.Command) {
	h.Edit(func() { calls, h.calls = h.calls, nil })
	return calls
}

// ReadFile implements xl.Machine.
func (h *Host) ReadFile(path string) ([]byte, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if content, ok := h.Files[path]; ok {
		return []byte(content), nil
	}
	return nil, fs.ErrNotExist
}

func (h *Host) free() int64 {
	free := h.Memory - Dom0Memory
	for _, guest := range h.Guests {
		free -= guest.Memory
	}
	return free
}

// settle lets guests follow their settings and write their reports.
func (h *Host) settle() {
	for _, guest := range h.Guests {
		if !guest.Stalled {
			guest.Memory = min(max(guest.TargetMemory, guest.Used), guest.Memory+h.free())
			guest.OnlineVCPUs = guest.VCPUs
		}
		if !guest.Silent {
			guest.heartbeat++
			guest.available = max(0, guest.Memory-guest.Used)
		}
	}
}
