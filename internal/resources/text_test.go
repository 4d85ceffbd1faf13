package resources

import "testing"

func TestASizeIsExactForProgramsAndInOneUnitForPeople(t *testing.T) {
	for size, want := range map[Size][2]string{
		{2000, 392 << 10}: {"2 CPU, 392Gi", "2 CPU, 392Gi"},
		{2000, 138368}:    {"2 CPU, 138368Mi", "2 CPU, 135.13Gi"},
		{1500, 512}:       {"1500m CPU, 512Mi", "1.5 CPU, 0.5Gi"},
		{10, 2}:           {"10m CPU, 2Mi", "0.01 CPU, 0.002Gi"},
		{1e6, 2 << 20}:    {"1k CPU, 2Ti", "1000 CPU, 2048Gi"},
	} {
		if size.Exact() != want[0] || size.String() != want[1] || Readable(want[0]) != want[1] {
			t.Errorf("got %q, %q and %q, want %q", size.Exact(), size, Readable(want[0]), want)
		}
	}
	for _, other := range []string{"", "512Mi", "replicas 3", "host a", "many CPU, much"} {
		if got := Readable(other); got != other {
			t.Errorf("%q became %q", other, got)
		}
	}
}
