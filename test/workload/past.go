package workload

import (
	"cmp"
	"iter"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// Past describes how an application, or a plain VM, ran before now.
type Past struct {
	App App
	// From and Until are the first and the last moment that a scrape may have.
	From, Until time.Time
	// Step is the time between scrapes, and defaults to a minute.
	Step time.Duration
	// Size returns zero while the VM is off.
	Size func(at time.Time, vm string) resources.Size
	// Load, Background and Settings may be nil, for no load, no other use and the default settings.
	Load       func(at time.Time) float64
	Background func(at time.Time, vm string) Background
	Settings   func(at time.Time) map[string]int64
}

// Scrapes plays the past with the code that plays the present, for controlplane.PrometheusOptions.Backfill.
func (p Past) Scrapes() iter.Seq2[time.Time, prometheus.Collector] {
	return func(yield func(time.Time, prometheus.Collector) bool) {
		w := New(p.App)
		for at := p.From; !at.After(p.Until); at = p.scrapeAfter(at) {
			p.play(w, at)
			if !yield(at, w) {
				return
			}
		}
	}
}

// scrapeAfter ends the past with a second of scrapes as quick as a lab's. The operator would otherwise fit its first
// intervals to Step.
func (p Past) scrapeAfter(at time.Time) time.Time {
	next, closing := at.Add(cmp.Or(p.Step, time.Minute)), p.Until.Add(-time.Second)
	switch {
	case !at.Before(closing):
		return at.Add(controlplane.DefaultScrapeInterval)
	case next.After(closing):
		return closing
	}
	return next
}

func (p Past) play(w *Workload, at time.Time) {
	w.now = func() time.Time { return at }
	if p.Load != nil {
		w.SetLoad(p.Load(at))
	}
	if p.Background != nil {
		for _, vm := range p.App.machines() {
			w.SetBackground(vm, p.Background(at, vm))
		}
	}
	var settings map[string]int64
	if p.Settings != nil {
		settings = p.Settings(at)
	}
	w.reload(pastGuests(func(vm string) resources.Size { return p.Size(at, vm) }), settings)
}

// pastGuests gives each VM's size at one moment.
type pastGuests func(vm string) resources.Size

func (g pastGuests) Guest(vm types.NamespacedName) (standin.Guest, bool) {
	size := g(vm.Name)
	return standin.Guest{NamespacedName: vm, Node: "past", Size: size}, size != resources.Size{}
}
