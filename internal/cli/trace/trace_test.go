package trace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var readable = map[string]string{
	"plain":             "time,rps\n2024-01-01 00:00,94\n2024-01-01 00:05,1250.5\n",
	"bare numbers":      "94\n1250.5",
	"no heading":        "2024-01-01T00:00Z,94\n2024-01-01T00:05Z,1250.5\n",
	"Windows":           "\ufefftime,rps\r\nnoon, 94 \r\n\r\n,\r\nnight,1250.5\r\n",
	"Excel for Mac":     "time,rps\rnoon,94\rnight,1250.5\r",
	"UTF-16":            "\xff\xfe9\x004\x00\n\x001\x002\x005\x000\x00.\x005\x00",
	"load first":        "rps,time\n94,noon\n1250.5,night\n",
	"Unix times":        "timestamp,value\n1704067200,94\n1704067500,1250.5\n",
	"German":            "Zeit;Last\n01.01.2024;94\n02.01.2024;1.250,5\n",
	"tabs":              "time\trps\nnoon\t94\nnight\t1 250,5\n",
	"thousands":         "time,rps\nnoon,94\nnight,\"1,250.5\"\n",
	"title and total":   "Requests in January\n\n# exported\ntime,rps\nnoon,94\nnight,1.2505e3\nTotal,1344.5\n",
	"newest first":      "time,rps\n2024-01-02,1250.5\n2024-01-01,94\n",
	"two files, joined": "time,rps\nnoon,94\ntime,rps\nnight,1250.5\n",
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	for name, file := range readable {
		got, err := Read(strings.NewReader(file), "")
		if diff := cmp.Diff([]float64{94, 1250.5}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAColumnIsChosenByHeadingOrNumber(t *testing.T) {
	for _, column := range []string{"WEB", "2"} {
		if got, err := Read(strings.NewReader("db,web\n1,2\n"), column); err != nil || got[0] != 2 {
			t.Errorf("column %s: %v, %v", column, got, err)
		}
	}
	_, err := Read(strings.NewReader("db,web\n1,2\n"), "cache")
	if err == nil || !strings.Contains(err.Error(), `["db" "web"]`) {
		t.Errorf("error = %v", err)
	}
}

func TestWhatIsUnclearIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"":                              "no row holds a number",
		"db,web\n1,2\n":                 "name the column",
		"t,rps\na,1\nb,\n":              `line 3: "" is not a load`,
		"t,rps\na,1\nb,NaN\n":           "line 3",
		"t,rps\na,1\nb,-1\n":            "line 3",
		"t,rps\na,\"1,234\"\n":          "may be 1234 or 1.234",
		"t;rps\na;1.234\n":              "may be 1.234 or 1234",
		"t,rps\na,1\nb,1,234\n":         "line 3 has more cells",
		"t,rps\n2024-01-01,5 req/s\n":   "line 2 holds no load",
		"t,rps\na,\"1\n":                "save the file as CSV",
		strings.Repeat("1\n", maxBytes): "larger than 16 MiB",
	} {
		if got, err := Read(strings.NewReader(file), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, %v; want %q", file, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range readable {
		f.Add(file, "")
	}
	f.Fuzz(func(t *testing.T, file, column string) {
		loads, err := Read(strings.NewReader(file), column)
		if err != nil {
			return
		}
		if len(loads) == 0 {
			t.Fatal("no load and no error")
		}
		for _, load := range loads {
			if inRange := 0 <= load && load <= MaxLoad; !inRange {
				t.Fatalf("read %v", load)
			}
		}
	})
}
