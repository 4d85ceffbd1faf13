package sim

import (
	"math"
	"math/rand/v2"
	"time"
)

// Calendar time is counted from Epoch, and is negative in the past before a run.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

// Epoch is a Monday at midnight. A fixed start makes restart windows, and so runs, repeatable.
var Epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Phase is how far a time is into a period that repeats, before Epoch as well as after.
func Phase(at, period time.Duration) time.Duration { return (at%period + period) % period }

// Schedule says whether something is going on at a time.
type Schedule func(at time.Duration) bool

// Once starts at one time, and lasts for a while.
func Once(start, length time.Duration) Schedule {
	return func(at time.Duration) bool { return start <= at && at < start+length }
}

// Every comes back in each period, as in Every(Day, 2*time.Hour, time.Hour) for 02:00 to 03:00.
func Every(period, start, length time.Duration) Schedule {
	return func(at time.Duration) bool { return Phase(at-start, period) < length }
}

// AtRandom cuts time into pieces of one length, and holds in a share of them.
func AtRandom(seed uint64, share float64, length time.Duration) Schedule {
	return func(at time.Duration) bool { return draw(seed, at-Phase(at, length)) < share }
}

// draw is a number from 0 to 1 that depends only on the seed and the time.
func draw(seed uint64, at time.Duration) float64 {
	var source rand.PCG
	source.Seed(seed, uint64(at))
	return float64(source.Uint64()) / math.MaxUint64
}

// Curve gives the requests per second at a time.
type Curve func(at time.Duration) float64

// Flat is a load that never changes.
func Flat(level float64) Curve { return func(time.Duration) float64 { return level } }

// Wave is lowest at midnight and highest at noon, every day.
func Wave(low, high float64) Curve {
	return func(at time.Duration) float64 {
		return low + (high-low)*(1-math.Cos(2*math.Pi*at.Hours()/24))/2
	}
}

// Steps holds each level for a while, then starts over.
func Steps(each time.Duration, levels ...float64) Curve {
	return func(at time.Duration) float64 { return levels[Phase(at, each*time.Duration(len(levels)))/each] }
}

// Ramps goes evenly from each level to the next, then starts over.
func Ramps(each time.Duration, levels ...float64) Curve {
	return Steps(each, levels...).smoothed(each)
}

// smoothed keeps the curve's value at each multiple of step, and draws straight lines between them.
func (c Curve) smoothed(step time.Duration) Curve {
	return func(at time.Duration) float64 {
		into := Phase(at, step)
		from, to := c(at-into), c(at-into+step)
		return from + (to-from)*float64(into)/float64(step)
	}
}

// Workweek is busy from Monday to Friday, before and after lunch, and has a quarter of that at the weekend.
func Workweek(peak float64) Curve {
	const night, weekendShare = 0.06, 0.25
	// The shares of the peak from midnight on, hour by hour.
	day := Ramps(time.Hour, night, night, night, night, night, night, 0.1, 0.25, 0.6, 0.9, 1, 0.95,
		0.7, 0.8, 0.92, 0.88, 0.7, 0.45, 0.3, 0.22, 0.18, 0.14, 0.1, 0.07)
	weekend := Every(Week, 5*Day, 2*Day)
	return func(at time.Duration) float64 {
		if weekend(at) {
			return peak * max(night, weekendShare*day(at))
		}
		return peak * day(at)
	}
}

// Times multiplies the load while a schedule holds.
func (c Curve) Times(factor float64, when Schedule) Curve {
	return func(at time.Duration) float64 {
		if when(at) {
			return factor * c(at)
		}
		return c(at)
	}
}

// Growing multiplies the load by a factor in each week.
func (c Curve) Growing(factor float64) Curve {
	return func(at time.Duration) float64 { return c(at) * math.Pow(factor, float64(at)/float64(Week)) }
}

// Varied makes no two days alike: each day, and each half hour, is off by up to a share.
func (c Curve) Varied(seed uint64, share float64) Curve {
	factor := func(seed uint64) Curve {
		return func(at time.Duration) float64 { return 1 + share*(2*draw(seed, at)-1) }
	}
	slow, quick := factor(seed).smoothed(Day), factor(^seed).smoothed(30*time.Minute)
	return func(at time.Duration) float64 { return c(at) * slow(at) * quick(at) }
}
