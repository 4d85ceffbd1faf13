package world

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Kind is a kind of event.
type Kind string

// The kinds of event.
const (
	// Resize is a live change that needs no migration.
	Resize    Kind = "resize"
	Migration Kind = "migration"
	Restart   Kind = "restart"
	// Kill is the start of a time out of memory. It counts once for all machines of a VM.
	Kill Kind = "kill"
	// Start and Stop add and remove a replica.
	Start Kind = "start"
	Stop  Kind = "stop"
)

// Event is something that happened to one machine.
type Event struct {
	Kind     Kind
	At       time.Duration
	Machine  string
	From, To resources.Size
}

func (w *World) log(kind Kind, m *machine, to resources.Size) {
	w.Events = append(w.Events, Event{Kind: kind, At: w.now, Machine: m.name, From: m.size, To: to})
}

// ledger is the truth about the run, free of noise. It leaves out the past.
type ledger struct {
	// Events are oldest first.
	Events []Event

	rates  rates
	misses []period
	// The sums are of each rate times the seconds for which it held.
	seconds, bill, machines, offered, served float64
}

// rates are what holds at present.
type rates struct {
	size            resources.Size
	machines        int
	offered, served float64
	// missing means that an application is outside its SLO.
	missing bool
}

type period struct{ from, to time.Duration }

// prices is a problem with the operator's price of memory.
var prices = tuner.NewProblem(0)

func (l *ledger) account(from, to time.Duration) {
	seconds := (to - from).Seconds()
	l.seconds += seconds
	l.bill += seconds * prices.Price(l.rates.size)
	l.machines += seconds * float64(l.rates.machines)
	l.offered += seconds * l.rates.offered
	l.served += seconds * l.rates.served
	if !l.rates.missing {
		return
	}
	if last := len(l.misses) - 1; last >= 0 && l.misses[last].to == from {
		l.misses[last].to = to
	} else {
		l.misses = append(l.misses, period{from, to})
	}
}

// Missed is how long any application was outside its SLO between two times, restarts included.
func (l *ledger) Missed(from, to time.Duration) (missed time.Duration) {
	for _, miss := range l.misses {
		missed += max(min(miss.to, to)-max(miss.from, from), 0)
	}
	return missed
}

// Score sums up a run.
type Score struct {
	// Bill is the mean price of all machines, in cores, and Machines their mean number.
	Bill, Machines float64
	// Missed is the share of the time outside an SLO, and Served that of the requests which succeeded.
	Missed, Served float64
	Events         map[Kind]int
}

// Score sums up the run so far.
func (w *World) Score() Score {
	score := Score{
		Bill: w.bill / w.seconds, Machines: w.machines / w.seconds,
		Missed: w.Missed(0, w.now).Seconds() / w.seconds, Served: w.served / w.offered, Events: map[Kind]int{},
	}
	for _, event := range w.Events {
		score.Events[event.Kind]++
	}
	return score
}

// OutOfMemory reports whether a VM is out of memory now.
func (w *World) OutOfMemory(vm string) bool { return w.byName[vm].outOfMemory }
