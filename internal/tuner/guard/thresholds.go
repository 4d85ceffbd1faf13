package guard

// This file has the thresholds that more than one part of the tuner judges by.

// Shares of a VM's CPU or memory that are in use, from the highest down.
const (
	// Brimming is where a page cache holds memory. Use that stays there and does no harm is taken for one.
	Brimming = 0.96
	// Full is where a CPU or a memory stops showing how much is asked of it.
	Full = 0.95
	// MemoryFill is the most memory that a change may plan to use. The rest absorbs peaks between two samples.
	MemoryFill = 0.9
	// BottleneckCPU is where the queue for a CPU explains any miss by itself.
	BottleneckCPU = 0.9
	// hotCPU is high enough that staying there earns more CPU even while the SLO is met.
	hotCPU = 0.85
	// comfortable is what growth aims at, and the most that a shrink may lead to at once. It leaves room for a
	// rise of about a quarter before the VM is full.
	comfortable = 0.75
	// AssumedCPU is taken to meet an SLO until measurements say more: queues are still short there.
	AssumedCPU = 0.7
)

// Ratios between two intervals.
const (
	// Busier is the rise in load that explains a miss better than a change does. Noise stays below it.
	Busier = 1.12
	// SameLoad is the share of the load at a failure from which that failure is expected again.
	SameLoad = 0.85
	// worse is the factor by which a miss must deepen, or ease, for that to be more than noise.
	worse = 1.3
)

// sustained is how many intervals in a row make a shortage more than a burst.
const sustained = 3
