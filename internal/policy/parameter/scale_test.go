package parameter

import (
	"math/rand/v2"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
)

var (
	integers = Scale{Type: v1alpha1.TypeInteger, unit: 1}
	sizes    = Scale{Type: v1alpha1.TypeBytes, unit: 1}
	minutes  = Scale{Type: v1alpha1.TypeDuration, unit: 60_000}
	decimals = Scale{Type: v1alpha1.TypeDecimal, unit: 1_000_000}
	choices  = Scale{Type: v1alpha1.TypeChoice, unit: 1, choices: []string{"G1", "Parallel", "2"}}
)

func TestParseReadsValuesAsServersDo(t *testing.T) {
	for _, c := range []struct {
		scale Scale
		text  string
		want  int64
	}{
		{integers, " 150\r\n", 150},
		{sizes, "33554432", 32 << 20},
		{sizes, "512m", 512 << 20},
		{sizes, "128MB", 128 << 20},
		{sizes, "16Mi", 16 << 20},
		{sizes, "8 GiB", 8 << 30},
		{minutes, "30", 30 * 60_000},
		{minutes, "-1", -60_000},
		{minutes, "90s", 90_000},
		{minutes, "250ms", 250},
		{decimals, "1.1", 1_100_000},
		{decimals, "5e-3", 5000},
		{choices, "parallel", 1},
	} {
		if got, err := c.scale.Parse(c.text); err != nil || got != c.want {
			t.Errorf("%s %q: got %d, %v; want %d", c.scale.Type, c.text, got, err, c.want)
		}
	}
}

func TestParseRefusesWhatItCouldMisread(t *testing.T) {
	for _, c := range []struct {
		scale Scale
		text  string
	}{
		{integers, ""}, {integers, "40.0"}, {integers, "5k"}, {integers, "1,000"}, {integers, "${threads}"},
		{sizes, "1.5G"}, {sizes, "3.3e+07"}, {sizes, "5x"}, {sizes, "99999999999T"},
		{minutes, "5mb"}, {choices, "Serial"}, {decimals, "NaN"}, {decimals, "1,1"}, {decimals, "1e99"},
	} {
		if got, err := c.scale.Parse(c.text); err == nil {
			t.Errorf("%s %q was read as %d", c.scale.Type, c.text, got)
		}
	}
}

func TestFromMetricAppliesTheUnit(t *testing.T) {
	if got, err := minutes.FromMetric(5); err != nil || got != 300_000 {
		t.Errorf("got %d, %v", got, err)
	}
	if got, err := choices.FromMetric(2); err != nil || got != 2 {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestABoundMayHaveAFractionHoweverItsUnitIsSpelled(t *testing.T) {
	for _, text := range []string{"1.5G", "1.5Gi", "1.5 GB", "1.5g"} {
		if got, err := sizes.bound(text); err != nil || got != 1536<<20 {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func TestDisplayedValuesAreValidBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		for _, scale := range []Scale{integers, sizes, minutes, decimals} {
			value := random.Int64N(10_000) * 1024 * scale.unit
			if scale.Type == v1alpha1.TypeDecimal {
				value = random.Int64N(1e12)
			}
			if got, err := scale.bound(scale.Display(value)); err != nil || got != value {
				t.Fatalf("%s: got %d, %v; want %d", scale.Display(value), got, err, value)
			}
		}
	}
}
