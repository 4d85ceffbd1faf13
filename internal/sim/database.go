package sim

// The parameters of a Database, both in MiB.
const (
	BufferPool = "bufferPool"
	HeapTable  = "heapTable"

	defaultBufferPool = 128
	defaultHeapTable  = 32
)

// Database is a transactional database on one VM with one disk.
//
// Pages that miss the buffer pool and temporary tables that outgrow the heap table size go to the disk,
// so a starved database waits with its CPU idle. A larger pool helps only as it fills.
type Database struct {
	// CPUTime is the core-seconds that a transaction takes from memory.
	CPUTime float64
	// ReadTime is the disk time of a transaction whose pages all miss; SpillTime that of spilling its table.
	ReadTime, SpillTime float64
	// CommitTime is the wait for the log.
	CommitTime float64
	// HotData plus HotDataPerLoad times the load is the data in use.
	HotData, HotDataPerLoad float64
	// TableSize is the median size of a temporary table, of which Tables are held at once.
	TableSize, Tables float64
	// WarmUp is the share of the pool's empty part that fills in one interval.
	WarmUp float64
	// Connections may work at once and Backlog more may wait.
	Connections, Backlog int
	// Memory is needed whatever the parameters.
	Memory float64
	// Files is the data that it reads through the guest's page cache. That fills free memory, and adds to the pool.
	Files float64
}

// NewDatabase returns a database that answers in about 12 ms when well tuned. Each 100 transactions per
// second take about 0.6 cores and 400 MiB of buffer pool.
func NewDatabase() Database {
	return Database{
		CPUTime: 0.006, ReadTime: 0.008, SpillTime: 0.002, CommitTime: 0.004,
		HotData: 100, HotDataPerLoad: 4, TableSize: 24, Tables: 3, WarmUp: 0.55,
		Connections: 100, Backlog: 50, Memory: 90,
	}
}

// Evaluate implements Model.
func (d Database) Evaluate(in Input) Result {
	pool := in.parameter(BufferPool, defaultBufferPool)
	heap := in.parameter(HeapTable, defaultHeapTable)
	hot := d.HotData + d.HotDataPerLoad*in.Load

	memory := guestMemory + d.Memory + pool + d.Tables*heap
	pageCache := min(d.Files, max(0, float64(in.VMs[0].Memory)-memory-in.Beside.Memory))

	cache := min(pool+pageCache, hot)
	switch {
	case in.Restarted:
		cache *= d.WarmUp
	case in.Cache != nil && *in.Cache < cache:
		cache = *in.Cache + d.WarmUp*(cache-*in.Cache)
	}
	// Accesses are skewed: the first half of the data answers three quarters of them.
	cold := 1 - cache/hot
	misses := 0.02 + 0.98*cold*cold
	spills := d.TableSize * d.TableSize / (d.TableSize*d.TableSize + heap*heap)

	result := serve(in,
		server{
			workers: d.Connections, backlog: d.Backlog, delay: d.CommitTime,
			stations: []float64{d.ReadTime*misses + d.SpillTime*spills},
		},
		tier{
			size:    in.VMs[0],
			cpuTime: d.CPUTime * (1 + 0.25*misses + 0.3*spills),
			memory:  memory,
		})
	if !result.OutOfMemory {
		result.Cache, result.PageCache = cache, pageCache
	}
	return result
}
