package schedule

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
)

func hourly(schedule, zone string) *v1alpha1.RestartWindow {
	return &v1alpha1.RestartWindow{Schedule: schedule, TimeZone: zone, Duration: metav1.Duration{Duration: time.Hour}}
}

func TestAWindowFollowsItsZone(t *testing.T) {
	window, err := Parse(hourly("0 3 * * *", "Europe/Berlin"))
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[string]bool{
		"2030-01-10T01:59:59Z": false,
		"2030-01-10T02:00:00Z": true,
		"2030-01-10T02:59:59Z": true,
		"2030-01-10T03:00:00Z": false,
		"2030-07-10T01:30:00Z": true,
		"2030-07-10T02:30:00Z": false,
	} {
		now, _ := time.Parse(time.RFC3339, at)
		if got := window.Open(now); got != want {
			t.Errorf("open at %s: %v", at, got)
		}
	}
}

func TestNoWindowNeverOpens(t *testing.T) {
	if window, err := Parse(nil); err != nil || window.Open(time.Now()) {
		t.Errorf("got %v, %v", window, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for spec, want := range map[*v1alpha1.RestartWindow]string{
		hourly("0 3 * *", "UTC"):               "five cron fields",
		hourly("@every 1h", "UTC"):             "five cron fields",
		hourly("TZ=Asia/Tokyo", "UTC"):         "timeZone",
		hourly("0 3 30 2 *", "UTC"):            "never comes",
		hourly("0 3 * * *", "Europe/Atlantis"): "IANA",
		hourly("0 3 * * *", "Local"):           "IANA",
	} {
		if _, err := Parse(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", spec, err, want)
		}
	}
}
