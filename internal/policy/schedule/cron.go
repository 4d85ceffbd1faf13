package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// parseCron reads five cron fields, or a name such as @daily. The schedule knows no zone: give it times in UTC.
func parseCron(text string) (*cron.SpecSchedule, error) {
	fields := strings.Fields(text)
	// A TZ= prefix would hide timeZone, and @every has no fixed start.
	if strings.Contains(text, "TZ=") || strings.Contains(text, "@every") {
		return nil, fmt.Errorf(`schedule %q must be five cron fields, such as "0 3 * * *"; the zone goes in timeZone`,
			text)
	}
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf(`schedule %q is not five cron fields, such as "0 3 * * *": %w`, text, err)
	}
	if parsed.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("schedule %q names a day that never comes", text)
	}
	return parsed.(*cron.SpecSchedule), nil
}

// sundayAsZero rewrites a list of weekdays for the cron library, whose week ends at 6. What it does not understand
// is left for the library to refuse.
func sundayAsZero(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		days, stepText, stepped := strings.Cut(item, "/")
		from, to, ranged := strings.Cut(days, "-")
		if !stepped {
			stepText = "1"
		}
		if !ranged {
			to = from
		}
		step, err := strconv.Atoi(stepText)
		first, last := weekday(from), weekday(to)
		if first > 0 && strings.EqualFold(to, "sun") {
			last = lastSunday
		}
		if err != nil || step < 1 || first < 0 || first > last || last != lastSunday {
			continue
		}
		var listed []string
		for day := first; day <= last; day += min(step, lastSunday+1) {
			listed = append(listed, strconv.Itoa(day%lastSunday))
		}
		items[i] = strings.Join(listed, ",")
	}
	return strings.Join(items, ",")
}

// lastSunday is Sunday's number at the end of the week. At the start it is 0.
const lastSunday = 7

// weekday is the number of a day that is given by name or number, or -1.
func weekday(text string) int {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, strings.ToLower(text))
}

func namesEveryHour(schedule *cron.SpecSchedule) bool {
	const everyHour = 1<<24 - 1
	return schedule.Hour&everyHour == everyHour
}
