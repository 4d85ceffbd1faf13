package season

import (
	"math"
	"testing"
)

// replayOf is a week in which the load always comes as it was forecast.
func replayOf(need func(step int) float64) []moment {
	replay := make([]moment, stepsInWeek)
	for t := range replay {
		replay[t] = moment{situation: situationOf(int64(t), need(t)), need: need(t), came: need(t)}
	}
	return replay
}

func choose(v values, m moment, price float64, present int64) int64 {
	f := Forecast{Load: 100 * math.Exp(m.need), values: v.at(m.situation), price: price}
	return f.Choose(present, 0, func(load float64) int64 { return int64(math.Round(load)) })
}

func TestASizeIsKeptThroughADipOnlyIfTwoChangesCostMore(t *testing.T) {
	const noon = stepsInDay / 2
	for name, c := range map[string]struct {
		dip   int
		price float64
		want  int64
	}{
		"a short dip":                  {2, 1, 100},
		"a short dip and free changes": {2, 0.01, 70},
		"a long dip":                   {noon, 1, 70},
	} {
		replay := replayOf(func(step int) float64 {
			if step/c.dip%2 == 1 {
				return -6 * rung
			}
			return 0
		})
		if got := choose(learnValues(replay, c.price), replay[c.dip], c.price, 100); got != c.want {
			t.Errorf("%s: the size is %d, want %d", name, got, c.want)
		}
	}
}

func TestHeadroomIsHeldAtTheTimeOfDayThatHasSurprises(t *testing.T) {
	const price, morning, night = 0.1, 9 * stepsInHour, 2 * stepsInHour
	replay := replayOf(func(int) float64 { return 0 })
	for t := range replay {
		if hour := t % stepsInDay / stepsInHour; hour/2 == 4 && t%23 == 0 {
			replay[t].came = math.Log(1.5)
		}
	}
	v := learnValues(replay, price)
	wary, calm := choose(v, replay[morning], price, 0), choose(v, replay[night], price, 0)
	if wary < 140 || calm > 110 {
		t.Errorf("the size is %d in the morning, when 150 may come, and %d at night", wary, calm)
	}
}

func TestNoValueAllowsLessThanTheForecastOrTheLeast(t *testing.T) {
	f := Forecast{Load: 100, price: 1000}
	same := func(load float64) int64 { return int64(load) }
	if got := f.Choose(90, 0, same); got != 100 {
		t.Errorf("for a forecast of 100, the size is %d", got)
	}
	if got := f.Choose(110, 150, same); got != 150 {
		t.Errorf("for a least size of 150, the size is %d", got)
	}
}
