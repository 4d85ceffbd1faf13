package assess

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"cotuner.io/cotuner/internal/fault"
)

// WriteTable prints the VMs first, so that the totals are what stays on the screen.
func (r *Report) WriteTable(out io.Writer) {
	money := r.Prices.Format
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = cmp.Or(printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("NAMESPACE", "NAME", "NOW", "ADVISED", "SAVES/MONTH", "TAKES", "MARK", "DAYS SHORT", "EVIDENCE")
	for _, vm := range r.VMs {
		row(vm.Namespace, vm.Name, vm.NowText(), vm.AdvisedText(), money(vm.MonthlySaving), vm.TakesText(),
			vm.MarksText(), vm.ShortText(), vm.Evidence)
	}
	fmt.Fprintln(table)
	row("NAMESPACE", "VMS", "COSTS/MONTH", "SAVES/MONTH", "SHARE", "MARKS")
	for _, t := range r.Namespaces {
		row(t.Namespace, fmt.Sprint(t.VMs), money(t.MonthlyCost), money(t.MonthlySaving), t.Percent(), t.MarksText())
	}
	_ = table.Flush() // The caller's writer reports its own errors.

	writeFaults(out, "Obstacles", r.Obstacles())
	r.WriteFaults(out)
	fmt.Fprintln(out)
	for _, sentence := range []string{r.SavingSentence(), r.SchedulerSentence(), r.BackTestSentence(), r.PricesNote} {
		if sentence != "" {
			fmt.Fprintln(out, sentence)
		}
	}
}

// WriteFaults prints what could not be known, if there is anything.
func (r *Report) WriteFaults(out io.Writer) { writeFaults(out, "Not known", r.Faults) }

func writeFaults(out io.Writer, title string, faults []*fault.Fault) {
	if len(faults) > 0 {
		fmt.Fprintf(out, "\n%s:\n", title)
	}
	for _, f := range faults {
		fmt.Fprintln(out, " ", printable(string(f.Reason)+": "+f.Message))
	}
}

// printable keeps what tenants wrote from driving a terminal, or from posing as another row.
func printable(text string) string {
	return strings.Map(func(letter rune) rune {
		if unicode.IsPrint(letter) {
			return letter
		}
		return ' '
	}, text)
}
