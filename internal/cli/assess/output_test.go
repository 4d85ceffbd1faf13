package assess

import (
	"encoding/csv"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
)

// markup would be an element on a page, a command to a terminal, and a row of its own.
const markup = `"></script><b id="injected">` + "\x1b[2J\u009b\r\nprod\tdb"

// testReport has VMs that save 100 a month less than their number, and one with markup wherever text can be.
func testReport(count int) *Report {
	hours := make([]float32, 336)
	for i := range hours {
		hours[i] = float32(900 + 600*math.Sin(float64(i)*math.Pi/12))
	}
	hours[100] = float32(math.NaN())
	vms := make([]VM, count)
	for i := range vms {
		vms[i] = VM{
			Namespace: fmt.Sprint("team-", i%7), Name: fmt.Sprint("vm-", i), Machines: 1, Change: Restart,
			MonthlyCost: 2000, MonthlySaving: float64(i - 100), Evidence: "CPU peak 1.5 cores", BackTest: &BackTest{},
			size: resources.Size{CPU: 8000, Memory: 8192}, advised: resources.Size{CPU: 2000, Memory: 2048},
			use: use{hours, hours, hours},
		}
	}
	last := &vms[count-1]
	last.Namespace, last.Name, last.Evidence, last.Obstacle = markup, markup, markup, fault.New("Odd", "%s", markup)
	return newReport(time.Now(), price.Default(), vms, []*fault.Fault{fault.New(fault.Empty, "%s", markup)})
}

func page(t *testing.T, r *Report) string {
	t.Helper()
	var out strings.Builder
	if err := r.WriteHTML(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNamesStayTextInTheTerminalAndOnThePage(t *testing.T) {
	var table strings.Builder
	testReport(2).WriteTable(&table)
	if text := table.String(); strings.ContainsAny(text, "\x1b\u009b\r\t") || strings.Contains(text, "\nprod") {
		t.Errorf("the table has %q", text)
	}
	if text := page(t, testReport(2)); strings.Contains(text, "<b id=") || strings.Count(text, "</script>") != 1 {
		t.Errorf("the page has %s", text)
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"web-1": "web-1", "e": "e", "=1+1": "'=1+1", "\t@SUM(A1)": "'@SUM(A1)", "-2+3": "'-2+3", "+a": "'+a",
		"007": "'007", "1e5": "'1e5", "1-2": "'1-2", "a,\"b\"\n=1": `a,"b" =1`,
	} {
		r := testReport(1)
		r.VMs[0].Namespace, r.VMs[0].Name = name, name
		var out strings.Builder
		if err := r.WriteCSV(&out); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || rows[1][0] != want || rows[1][1] != want || rows[1][9] != "-100" {
			t.Errorf("%q is written %q, %v; want %q, and a saving that is a number", name, rows[1], err, want)
		}
	}
}

func TestAnEstateThatMustGrowIsNotSaidToSave(t *testing.T) {
	r := testReport(2)
	const want = "The advice adds 199 USD a month to 4,000 USD."
	if got := r.SavingSentence() + r.SchedulerSentence(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
