package trace

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var loads = []float64{94, 1250.5}

var untimed = map[string]string{
	"bare numbers":      "94\n1250.5",
	"Windows":           "\ufeffwhen,rps\r\nnoon, 94 \r\n\r\n,\r\nnight,1250.5\r\n",
	"Excel for Mac":     "when,rps\rnoon,94\rnight,1250.5\r",
	"UTF-16":            "\xff\xfe9\x004\x00\n\x001\x002\x005\x000\x00.\x005\x00",
	"numbered rows":     ",rps\n0,94\n1,1250.5\n",
	"tabs":              "when\trps\nnoon\t94\nnight\t1 250,5\n",
	"thousands":         "when,rps\nnoon,94\nnight,\"1,250.5\"\n",
	"title and total":   "Requests in January\n\n# exported\nwhen,rps\nnoon,94\nnight,1.2505e3\nTotal,1344.5\n",
	"two files, joined": "when,rps\nnoon,94\nwhen,rps\nnight,1250.5\n",
	"per minute":        "Requests per minute\n5640\n75030\n",
	"per day":           "RequestsPerDay\n8121600\n108043200\n",
	"per five minutes":  "req/5min\n28200\n375150\n",
	"a metric's name":   "requests_per_minute_avg\n5640\n75030\n",
	"an abbreviation":   "qpm\n5640\n75030\n",
}

// timed are files whose rows are at 09:00 and 13:30 UTC on Monday, 16 March 2026.
var timed = map[string]string{
	"plain":             "time,rps\n2026-03-16 09:00,94\n2026-03-16 13:30,1250.5\n",
	"no heading":        "2026-03-16T09:00Z,94\n2026-03-16T13:30:00.000Z,1250.5\n",
	"offsets":           "2026-03-16T10:00:00+01:00,94\n2026-03-16 08:30:00 -0500 EST,1250.5\n",
	"load first":        "rps,time\n94,2026/03/16 9:00\n1250.5,2026/03/16 13:30\n",
	"Unix seconds":      "when,value\n1773651600,94\n1773667800.0,1250.5\n",
	"Unix milliseconds": "1773651600000,94\n1773667800000,1250.5\n",
	"German":            "Zeit;Last\n16.03.2026 09:00;94\n16.03.2026 13:30;1.250,5\n",
	"American":          "time,rps\n3/16/26 9:00 AM,94\n3/16/26 1:30:00 pm,1250.5\n",
	"two columns":       "Date,Time,rps\n16/03/2026,09:00,94\n16/03/2026,13:30,1250.5\n",
	"names of months":   "t,rps\n\"Mar 16, 2026 @ 09:00:00.000\",94\n\"Mon, 16 Mar 2026 13:30:00 GMT\",1250.5\n",
	"newest first":      "time,rps\n2026-03-16 13:30,1250.5\n2026-03-16 09:00,94\n",
	"a row repeated":    "2026-03-16 09:00,94\n2026-03-16 13:30,1250.5\n2026-03-16 09:00,94\n",
	"number as heading": "\"Time\",\"200\"\n2026-03-16 09:00:00,94\n2026-03-16 13:30:00,1250.5\n",
	"dated title":       "Exported,2026-03-17\nRows,2\n\ntime,rps\n2026-03-16 09:00,94\n2026-03-16 13:30,1250.5\n",
	"units":             "Time,Requests\n2026-03-16 09:00:00,94 req/s\n2026-03-16 13:30:00,1.2505K req/s\n",
	"one series":        "Series;Time;Value\ntotal;2026-03-16T09:00:00Z;94\ntotal;2026-03-16T13:30:00Z;1250.5\n",
}

func TestFilesWithNoTimesKeepTheirOrder(t *testing.T) {
	for name, file := range untimed {
		got, err := Read(strings.NewReader(file), Options{})
		if diff := cmp.Diff(Trace{Loads: loads}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestTimesAreReadAsTheyAreSaved(t *testing.T) {
	first := time.Date(2026, time.March, 16, 9, 0, 0, 0, time.UTC)
	want := Trace{Loads: loads, Times: []time.Time{first, first.Add(270 * time.Minute)}}
	for name, file := range timed {
		got, err := Read(strings.NewReader(file), Options{})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

const (
	twoColumns = "\"Time\",\"realtime-api\",\"5xx\"\n2026-03-02 09:00:00,825,3\n2026-03-02 09:01:30,940,2\n"
	twoSeries  = "Series;Time;Value\nweb-a;2026-03-02T09:00:00Z;80\nweb-a;2026-03-02T09:01:30Z;90\n" +
		"web-b;2026-03-02T09:00:00Z;70\nweb-b;2026-03-02T09:01:30Z;75\n"
	twoDates = "t,rps\n01/02/2026,1\n01/03/2026,2\n"
	step     = 90 * time.Second
)

var questions = []struct {
	file, question string
	answer         Options
	loads          []float64
	step           time.Duration
}{
	{twoColumns, "--column", Options{Column: "REALTIME-API"}, []float64{825, 940}, step},
	{twoColumns, "2 (realtime-api), 3 (5xx)", Options{Column: "3"}, []float64{3, 2}, step},
	{"web,5xx,200\n825,3,9\n", "1 (web), 2 (5xx), 3 (200)", Options{Column: "200"}, []float64{9}, 0},
	{"09:00,825 orders/s,3\n", "--column", Options{Column: "3"}, []float64{3}, 0},
	{twoSeries, "--series sum", Options{Series: Sum}, []float64{150, 165}, step},
	{twoSeries, `"web-a", "web-b"`, Options{Series: "web-b"}, []float64{70, 75}, step},
	{"a,09:00,1\nb,09:00,2\n", "--series sum", Options{Series: Sum}, []float64{3}, 0},
	{"09:00,1\n09:00,2\n", "lines 1 and 2 have the same time", Options{Series: Sum}, []float64{3}, 0},
	{"host,rps\na,1\na,2\nb,3\n", "--series", Options{Series: "a"}, []float64{1, 2}, 0},
	{twoDates, "on 1 February or on 2 January?", Options{Times: "day-first"}, []float64{1, 2}, 28 * day},
	{twoDates, "--times month-first", Options{Times: "month-first"}, []float64{1, 2}, day},
	{"time,rps\n0,1\n5,2\n", "--times seconds, minutes", Options{Times: "minutes"}, []float64{1, 2}, 5 * time.Minute},
	{"date,rps\n46083.25,1\n46083.5,2\n", "or days", Options{Times: "days"}, []float64{1, 2}, 6 * time.Hour},
	{"time,rps\nnoon,1\nnight,2\n", "--times ignore", Options{Times: IgnoreTimes}, []float64{1, 2}, 0},
	{"12:00,1\n12:00,1\n12:00,1\n12:00,1\n", "--times ignore", Options{Times: IgnoreTimes}, []float64{1, 1, 1, 1}, 0},
	{"10:00,1\n09:00,2\n11:00,3\n", "or on the next day?", Options{Times: IgnoreTimes}, []float64{1, 2, 3}, 0},
	{"rps\n\"1,234\"\n", "1234 or 1.234? Give --decimal", Options{Decimal: "point"}, []float64{1234}, 0},
	{"1.200\n950\n", "--decimal comma", Options{Decimal: "comma"}, []float64{1200, 950}, 0},
	{"26/03/01,1\n26/03/02,2\n", "begin with the year?", Options{Times: "year-first"}, []float64{1, 2}, day},
	{"a;1.234\n", "--decimal comma", Options{Decimal: "comma"}, []float64{1234}, 0},
}

func TestAFileThatCanBeReadTwoWaysGetsAQuestionThatAFlagAnswers(t *testing.T) {
	for _, test := range questions {
		got, err := Read(strings.NewReader(test.file), Options{})
		if err == nil || !strings.Contains(err.Error(), test.question) {
			t.Errorf("%q gave %v, %v; want %q", test.file, got, err, test.question)
		}
		got, err = Read(strings.NewReader(test.file), test.answer)
		var step time.Duration
		if len(got.Times) > 1 {
			step = got.Times[1].Sub(got.Times[0])
		}
		if err != nil || !slices.Equal(got.Loads, test.loads) || step != test.step {
			t.Errorf("%q with %+v gave %v, %v", test.file, test.answer, got, err)
		}
	}
}

func TestTimesOfDayGoOnPastMidnight(t *testing.T) {
	got, err := Read(strings.NewReader("23:55,1\n00:00,2\n00:05,3\n"), Options{})
	if err != nil || got.Times[2].Sub(got.Times[0]) != 10*time.Minute {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestIgnoredTimesStillPutTheOldestFirst(t *testing.T) {
	got, err := Read(strings.NewReader(timed["newest first"]), Options{Times: IgnoreTimes})
	if diff := cmp.Diff(Trace{Loads: loads}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestWhatIsWrongIsRefusedWithItsLine(t *testing.T) {
	for _, test := range []struct {
		file, want string
		options    Options
	}{
		{file: "", want: "no row holds a number"},
		{file: "x,rps\na,1\nb,\n", want: `line 3: "" is not a load`},
		{file: "x,rps\na,1\nb,NaN\n", want: "line 3"},
		{file: "rps\nNaN\n1\n2\n", want: `line 2: "NaN" is not a load`},
		{file: "x,rps\na,1\nb,-1\n", want: "line 3"},
		{file: "x,rps\na,1\nb,1,234\n", want: "line 3 has more cells"},
		{file: "t,rps\n2024-01-01,5 ms\n", want: `line 2: "5 ms" is not a load`},
		{file: "t,rps\n2024-02-30,5\n2024-03-01,5\n", want: `line 2: "2024-02-30" is not a time`},
		{file: "t,rps\n2024-02-03 09:00 PST,5\n", want: "is not a time"},
		{file: "1024-01-01,5\n2024-01-01,5\n", want: "the times run from 1024"},
		{file: "t,rps\na,\"1\n", want: "save the file as CSV"},
		{file: strings.Repeat("1\n", maxBytes), want: "larger than 16 MiB"},
		{twoColumns, `["Time" "realtime-api" "5xx"]`, Options{Column: "cache"}},
		{twoSeries, `no series "web-c"`, Options{Series: "web-c"}},
		{"a,09:00:00,1\nb,09:00:07,2\n", "no times in common", Options{Series: Sum}},
	} {
		got, err := Read(strings.NewReader(test.file), test.options)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q gave %v, %v; want %q", test.file, got, err, test.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, files := range []map[string]string{untimed, timed} {
		for _, file := range files {
			f.Add(file, "", "", "", "")
		}
	}
	for _, q := range questions {
		f.Add(q.file, q.answer.Column, q.answer.Series, q.answer.Times, q.answer.Decimal)
	}
	f.Fuzz(func(t *testing.T, file, column, series, times, decimal string) {
		got, err := Read(strings.NewReader(file), Options{column, series, times, decimal})
		if err != nil {
			return
		}
		if len(got.Loads) == 0 || got.Times != nil && len(got.Times) != len(got.Loads) {
			t.Fatalf("read %v", got)
		}
		for i, load := range got.Loads {
			inRange := 0 <= load && load <= MaxLoad
			rises := i == 0 || got.Times == nil || got.Times[i].After(got.Times[i-1])
			if !inRange || !rises {
				t.Fatalf("read %v", got)
			}
		}
	})
}

func TestACounterIsNotPlayedAsALoad(t *testing.T) {
	for heading, refused := range map[string]bool{"http_requests_total": true, "rate(http_requests_total[1m])": false} {
		if _, err := Read(strings.NewReader(heading+"\n10\n20\n30\n"), Options{}); (err != nil) != refused {
			t.Errorf("%s gave %v", heading, err)
		}
	}
}
