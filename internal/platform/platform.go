// Package platform is the seam between tuning and a hypervisor.
package platform

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Platform reads and resizes VMs. No method waits for a change to land.
type Platform interface {
	// Inspect returns the machines behind one entry of a VMCluster, sorted by name.
	// A target that does not exist or cannot be understood gives a *Refusal.
	Inspect(ctx context.Context, namespace string, vm v1alpha1.VM) ([]Machine, error)

	// Resize asks for a size without a restart. It checks fresh state first, and gives a *Refusal,
	// having written nothing, if the size cannot be reached live. Asking twice is harmless.
	Resize(ctx context.Context, machine Machine, size resources.Size) error

	// Restart gives the machine a size, which may be its present one, and restarts it.
	// It does nothing if machine.Boot is already ending or over, so asking twice restarts once.
	//
	// A machine with no Boot is never started. It is left to boot next with that size, if its platform keeps
	// a size from one boot to the next. If it has booted meanwhile, nothing is done.
	Restart(ctx context.Context, machine Machine, size resources.Size) error

	// Withdraw takes back a request that has not landed, as far as that is safe,
	// so that it neither lingers nor takes effect at some later boot.
	Withdraw(ctx context.Context, machine Machine) error
}

// Progress is the state of a machine's last change.
type Progress string

// The states of a machine.
const (
	// Settled machines run at the size that was asked for.
	Settled Progress = "Settled"
	// Pending machines are being resized, moved or started.
	Pending Progress = "Pending"
	// Refused machines run, but will not reach the size that was asked for by themselves.
	Refused Progress = "Refused"
	// Stopped machines are not running and not about to.
	Stopped Progress = "Stopped"
	// Unreachable machines have no fresh report, so nothing is known of them.
	Unreachable Progress = "Unreachable"
)

// Machine is one VM as its platform sees it.
type Machine struct {
	types.NamespacedName

	// Target is the entry that led to the machine.
	Target v1alpha1.VM
	// Boot changes whenever the guest starts anew. It is empty while there is no guest.
	Boot    string
	Host    string
	Address string
	// AddressGranted means that the administrator gave Address. Otherwise the guest may have made it up.
	AddressGranted bool

	// Size is what the guest has now; Requested is what was last asked for, by anyone.
	Size, Requested resources.Size
	Progress        Progress
	// Detail explains any Progress but Settled.
	Detail string
	// Unready marks a machine that is Pending only because its guest fails a readiness check. It can be resized.
	Unready bool

	// Step divides every size that the machine can be given.
	Step resources.Size
	// Sockets holds the amounts of CPU that are added live, where that goes in larger steps than a restart does.
	Sockets resources.Stretch
	// Shapes, if there are any, are the only sizes that it can be given.
	Shapes []resources.Size
	Limits tuner.Limits
	// Obstacles say why Limits are narrower than the platform could make them, each with its fix.
	Obstacles []Refusal
	// Postponed, if not nil, says why a live resize has to wait. It passes by itself, so Limits ignore it.
	Postponed *Refusal
	// IgnoresMemory means that the guest has not taken memory that was added live. Limits keep it from another try.
	IgnoresMemory bool
	// Spare, if not nil, is what Host has left for all its machines together to grow into.
	Spare *resources.Size

	// Overcommit says how much of a saving the scheduler does not get back.
	Overcommit Overcommit

	// NewMemberMemory is the memory that a new member of the machine's pool starts with, or zero outside a pool.
	NewMemberMemory int64

	// Notes are what NoteKeeper last stored.
	Notes Notes

	OptOut OptOut

	// Shared says who else manages the fields that hold the machine's size.
	Shared gitops.Shared

	// Migrates means that every live resize is a migration.
	Migrates bool
	// MoveChangesBoot means that a move to another host gives the machine a new Boot, with no restart.
	MoveChangesBoot bool
	// ResizeCost and RestartCost are in the units of tuner.VM.
	ResizeCost, RestartCost float64
	// Deadline is how long a resize or restart may take before it counts as failed.
	Deadline time.Duration
	// ReadsConfigMaps is false where no ConfigMap can reach the guest.
	ReadsConfigMaps bool
	// Usage gives the machine's utilisation, with $vm, $namespace and $window left to fill in.
	Usage v1alpha1.UsageQueries
	// Unreported, if not nil, is the cause when Usage gives the machine's CPU but not its memory.
	Unreported *Refusal
	// PastSize gives the size that the machine's utilisation was a share of.
	PastSize SizeQueries
	// Bulk is zero if machines can only be asked about one by one.
	Bulk BulkQueries
}

// TakesLive reports whether the machine can be given a size without a restart.
func (m Machine) TakesLive(size resources.Size) bool {
	return m.Limits.Live.Holds(size) && !m.Sockets.Skips(size.CPU)
}

// HasShape reports whether a size is one of the machine's Shapes, or it has none to keep to.
func (m Machine) HasShape(size resources.Size) bool {
	return len(m.Shapes) == 0 || slices.Contains(m.Shapes, size)
}

// Aligned rounds memory down to the machine's step, unless it is what the machine has.
func (m Machine) Aligned(size resources.Size) resources.Size {
	if size.Memory != m.Size.Memory {
		size.Memory -= size.Memory % max(m.Step.Memory, 1)
	}
	return size
}

// Previewer is a platform whose restarts may rewrite more than a machine's size.
type Previewer interface {
	// PreviewRestart names each other field that a restart at size would change, with both values. It writes nothing.
	PreviewRestart(ctx context.Context, machine Machine, size resources.Size) ([]string, error)
}

// BulkQueries read many machines at once. They match $vm with =~, and give a series for each machine.
type BulkQueries struct {
	// By is the label that names the machine in their results, and in those of Machine.Usage, which match likewise.
	By string
	// UsedCores is the mean use during $window, and UsedBytes the peak. A resize or a move must not raise them.
	UsedCores, UsedBytes v1alpha1.WindowedQuery
	// CachedBytes, which may be empty, is the mean during $window. Cores and Bytes are the largest size.
	CachedBytes, Cores, Bytes v1alpha1.WindowedQuery
}

// SizeQueries give the largest size that a machine had during $window, in cores and bytes. They give nothing for
// a window whose utilisation cannot be trusted. Without them a machine's past is unknown.
type SizeQueries struct{ CPU, Memory v1alpha1.WindowedQuery }

// UsageQueries are the platform's queries, each replaced by the user's if there is one.
func (m Machine) UsageQueries(own *v1alpha1.UsageQueries) v1alpha1.UsageQueries {
	if own == nil {
		return m.Usage
	}
	return v1alpha1.UsageQueries{
		CPU:    cmp.Or(own.CPU, m.Usage.CPU),
		Memory: cmp.Or(own.Memory, m.Usage.Memory),
		Cache:  cmp.Or(own.Cache, m.Usage.Cache),
	}
}

// Refusal says why a platform cannot do something.
type Refusal = fault.Fault

// WhyNoMemoryUse replaces the fault of a memory query that gave nothing with its cause in the guest, if that is known.
// It is for a machine whose CPU query has worked.
func (m Machine) WhyNoMemoryUse(query v1alpha1.WindowedQuery, problem *fault.Fault) *fault.Fault {
	if problem == nil || problem.Reason != fault.Empty || query != m.Usage.Memory || m.Unreported == nil {
		return problem
	}
	return m.Unreported.About(m.Name)
}
