package cycle

import (
	"hash/crc32"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/internal/cycle/record"
)

// openWindow starts an interval under the configuration that this pass found.
// It takes over the trials of the window before.
func (p *pass) openWindow() {
	last := ptr.Deref(p.record.Window, record.Window{})
	window := &record.Window{Start: p.Clock.Now(), Trials: last.Trials, AfterRestart: last.AfterRestart, Warm: last.Warm}
	for _, g := range p.groups {
		put(&window.VMs, g.Name, g.fingerprint())
		put(&window.Boots, g.Name, g.boots())
	}
	for _, a := range p.apps {
		put(&window.Apps, a.Name, a.fingerprint())
	}
	p.record.Window = window
}

// stagger puts the window off by a share of an interval that is the cluster's own. Clusters that start together,
// after one apply or an outage, would otherwise be due together for ever.
func (p *pass) stagger() {
	share := float64(crc32.ChecksumIEEE([]byte(p.cluster.UID))) / math.MaxUint32
	p.record.Window.Start = p.record.Window.Start.Add(time.Duration(share * float64(p.cluster.Interval)))
}

// spoilWindow has the window begin anew in the next pass, rather than run on to a sample that cannot count.
func (p *pass) spoilWindow() {
	if p.record.Window != nil {
		p.record.Window.Spoilt, p.again = true, true
	}
}

func (p *pass) windowEnd() time.Time { return p.record.Window.Start.Add(p.cluster.Interval) }

func unbroken(atStart, atEnd string) bool { return atEnd != "" && atStart == atEnd }

// mayRestart gives leave to restart while the window will stay open for long enough to judge the change
// and undo it, and no machine is still down.
func (p *pass) mayRestart() bool {
	restarts := p.cluster.Restarts
	if !restarts.Open(p.now) || slices.ContainsFunc(p.groups, func(g *group) bool { return g.fault == nil && g.unsteady() != nil }) {
		return false
	}
	const usualRestart = 5 * time.Minute
	reserve := min(2*p.cluster.Interval+usualRestart, restarts.Length/2)
	return p.record.Window.AfterRestart && slices.ContainsFunc(p.apps, p.failsTrial) || restarts.Open(p.now.Add(reserve))
}
