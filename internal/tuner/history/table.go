package history

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner/noise"
)

// summary is how the readings of one hour become one figure.
type summary int

const (
	mean summary = iota
	peak
)

// column describes one stored quantity. A figure is kept as its logarithm, in steps of precision, so it is good
// to that share of itself. Figures below least count as zero, and those above most are damage.
type column struct {
	summary                summary
	precision, least, most float64
}

// plenty is more than any machine has or any application serves.
const plenty = 1e12

func (c column) holds(figure float64) bool { return figure >= 0 && figure <= c.most }

// unknownCode marks an hour without a reading.
const unknownCode = -1

func (c column) encode(figure float64) int64 {
	steps := math.Log1p(figure/c.least) / c.precision
	if c.summary == peak {
		// A peak is never understated. The tolerance keeps a decoded figure on its own step.
		return int64(math.Ceil(steps - 1e-6))
	}
	return int64(math.Round(steps))
}

func (c column) decode(code int64) float64 {
	if figure := c.least * math.Expm1(float64(code)*c.precision); c.holds(figure) {
		return figure
	}
	return math.NaN()
}

// cell gathers one column's readings during an hour.
type cell struct {
	Figure float64 `json:"f,omitempty"`
	Count  int     `json:"n,omitempty"`
}

func (c column) merge(a, b cell) cell {
	count := a.Count + b.Count
	if c.summary == peak || count == 0 {
		return cell{Figure: max(a.Figure, b.Figure), Count: count}
	}
	return cell{Figure: a.Figure + (b.Figure-a.Figure)*float64(b.Count)/float64(count), Count: count}
}

// reading has a figure for each column, which is NaN where it is unknown.
type reading struct {
	time    time.Time
	figures []float64
	// more is how many readings it stands for besides itself.
	more int
}

// table has a row for each hour.
type table struct {
	// Hour is the latest hour, counted from 1970, and Open its readings so far.
	Hour int64  `json:"hour,omitempty"`
	Open []cell `json:"open,omitempty"`
	// Closed has each column's hours before that, oldest first, as varints of the change from one code to the next.
	Closed [][]byte `json:"closed,omitempty"`
	// Complete is the time up to which nothing is left to ask Prometheus for.
	Complete time.Time `json:"complete,omitzero"`
	// Revision counts the changes to Closed.
	Revision int `json:"revision,omitempty"`
}

// hourOf is the hour that a reading belongs to. A reading covers the time just before it.
func hourOf(t time.Time) int64 { return (t.Unix() - 1) / 3600 }

// Missing returns the start of what Prometheus should be asked for, if anything is missing before now.
// A reading fills one hour, however long its interval.
func (t *table) Missing(now time.Time, interval time.Duration) (from time.Time, missing bool) {
	// A clock that was far ahead has pushed the past out.
	if oldest := now.Add(-Kept); t.Complete.Before(oldest) || t.Complete.After(now.Add(time.Hour)) {
		return oldest, true
	}
	return t.Complete, now.Sub(t.Complete) > min(interval, time.Hour)+longestPause
}

// Age is the time since the oldest hour that has a reading.
func (t *table) Age() time.Duration {
	var hours int
	for _, encoded := range t.Closed {
		count := 0
		for _, b := range encoded {
			// Only the last byte of a varint is below 128.
			count += int(1 - b>>7)
		}
		hours = max(hours, count)
	}
	return time.Duration(hours) * time.Hour
}

// observe adds the reading of the interval that has just ended.
func (t *table) observe(columns []column, latest reading, interval time.Duration) {
	if _, missing := t.Missing(latest.time, interval); !missing {
		t.Complete = latest.time
	}
	if hour := hourOf(latest.time); hour != t.Hour || len(t.Open) != len(columns) {
		t.store(columns, t.moveTo(columns, hour))
	}
	for i, figure := range latest.figures {
		if columns[i].holds(figure) {
			t.addOpen(i, columns[i], cell{Figure: figure, Count: 1})
		}
	}
}

// fill adds what Prometheus held up to now. An hour that was already measured keeps its means.
func (t *table) fill(columns []column, past []reading, now time.Time) {
	codes := t.moveTo(columns, hourOf(now))
	for i, c := range columns {
		var cells [keptHours + 1]cell
		for _, r := range past {
			row := keptHours - int(t.Hour-hourOf(r.time))
			if row >= 0 && row <= keptHours && i < len(r.figures) && c.holds(r.figures[i]) {
				cells[row] = c.merge(cells[row], cell{Figure: r.figures[i], Count: 1 + r.more})
			}
		}
		for row, found := range cells[:keptHours] {
			if found.Count > 0 && (c.summary == peak || codes[i][row] == unknownCode) {
				codes[i][row] = max(codes[i][row], c.encode(found.Figure))
			}
		}
		t.addOpen(i, c, cells[keptHours])
	}
	t.store(columns, codes)
	t.Complete = now
}

// addOpen adds readings to the open hour, which keeps few digits so that it is small to store.
func (t *table) addOpen(i int, c column, more cell) {
	if t.Open[i].Count < 0 || !c.holds(t.Open[i].Figure) {
		t.Open[i] = cell{}
	}
	sum := c.merge(t.Open[i], more)
	t.Open[i] = cell{Figure: noise.Round(sum.Figure), Count: sum.Count}
	if c.summary == peak && t.Open[i].Figure < sum.Figure {
		t.Open[i].Figure = noise.Round(1.001 * sum.Figure)
	}
}

// moveTo makes hour the open one, and returns the codes of the hours before it. If the clock was set back,
// what then lies in the future is dropped.
func (t *table) moveTo(columns []column, hour int64) [][]int64 {
	codes := make([][]int64, len(columns))
	for i := range columns {
		codes[i] = t.codes(i, columns[i], hour)[:keptHours]
	}
	if hour != t.Hour || len(t.Open) != len(columns) {
		t.Hour, t.Open = hour, make([]cell, len(columns))
	}
	return codes
}

// codes returns one column's code for each kept hour before last, and for last itself.
func (t *table) codes(i int, c column, last int64) []int64 {
	// The capacity is constant, which keeps it off the heap.
	stored := make([]int64, 0, keptHours+1)
	if i < len(t.Closed) {
		var code int64
		for rest := t.Closed[i]; len(rest) > 0; {
			change, n := binary.Varint(rest)
			if n <= 0 {
				break
			}
			code = max(code+change, unknownCode)
			rest = rest[n:]
			stored = append(stored, code)
		}
	}
	open := int64(unknownCode)
	if i < len(t.Open) && t.Open[i].Count > 0 && c.holds(t.Open[i].Figure) {
		open = c.encode(t.Open[i].Figure)
	}
	stored = append(stored, open)

	codes := slices.Repeat([]int64{unknownCode}, keptHours+1)
	for age, code := range stored {
		if row := keptHours - (last - t.Hour) - int64(len(stored)-1-age); row >= 0 && row <= keptHours {
			codes[row] = code
		}
	}
	return codes
}

func (t *table) store(columns []column, codes [][]int64) {
	t.Closed = make([][]byte, len(columns))
	for i, all := range codes {
		var previous int64
		t.Closed[i] = []byte{}
		for _, code := range all {
			if code != unknownCode || len(t.Closed[i]) > 0 {
				t.Closed[i] = binary.AppendVarint(t.Closed[i], code-previous)
				previous = code
			}
		}
	}
	t.Revision++
}

// figures returns each column's figure for each kept hour and for the present one, oldest first.
func (t *table) figures(columns []column, now time.Time) [][]float64 {
	all := make([][]float64, len(columns))
	for i, c := range columns {
		all[i] = make([]float64, keptHours+1)
		codes := t.codes(i, c, hourOf(now))
		for row, code := range codes {
			if row > 0 && code == codes[row-1] {
				all[i][row] = all[i][row-1]
			} else {
				all[i][row] = c.decode(code)
			}
		}
	}
	return all
}

// forget drops the hours that are older than age.
func (t *table) forget(columns []column, age time.Duration) {
	codes := t.moveTo(columns, t.Hour)
	for _, all := range codes {
		for row := range max(keptHours-int(age/time.Hour), 0) {
			all[row] = unknownCode
		}
	}
	t.store(columns, codes)
}
