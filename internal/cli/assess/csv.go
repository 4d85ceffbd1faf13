package assess

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

// WriteCSV writes a row for each VM, with plain numbers that a spreadsheet can add up.
func (r *Report) WriteCSV(out io.Writer) error {
	rows := [][]string{{
		"namespace", "name", "kind", "machines", "current_cores", "current_gib", "recommended_cores", "recommended_gib",
		"monthly_cost", "monthly_saving", "scheduler_saving", "blocked_saving", "currency", "marks", "change",
		"obstacle", "evidence", "history_hours", "backtest_saving", "backtest_cpu_short_days",
		"backtest_memory_short_days", "prices",
	}}
	for _, vm := range r.VMs {
		now, advised := amountOf(vm.size), amountOf(vm.advised)
		var obstacle, saved, cpuShort, memoryShort string
		if vm.Obstacle != nil {
			obstacle = string(vm.Obstacle.Reason) + ": " + vm.Obstacle.Message
		}
		if test := vm.BackTest; test != nil {
			saved = number(test.Saving)
			cpuShort, memoryShort = strconv.Itoa(test.Short.CPU), strconv.Itoa(test.Short.Memory)
		}
		rows = append(rows, []string{
			text(vm.Namespace), text(vm.Name), vm.Kind, strconv.Itoa(vm.Machines),
			number(now.Cores), number(now.GiB), number(advised.Cores), number(advised.GiB),
			number(vm.MonthlyCost), number(vm.MonthlySaving), number(vm.SchedulerSaving), number(vm.BlockedSaving),
			r.Prices.Currency, vm.MarksText(), string(vm.Change), text(obstacle), text(vm.Evidence),
			strconv.Itoa(vm.HistoryHours), saved, cpuShort, memoryShort, r.PricesNote,
		})
	}
	return csv.NewWriter(out).WriteAll(rows)
}

func number(figure float64) string { return strconv.FormatFloat(figure, 'f', -1, 64) }

// text keeps a spreadsheet from taking a cell for a formula, or a name such as 007 or 1e5 for a number.
func text(cell string) string {
	cell = strings.TrimSpace(printable(cell))
	isNumber := strings.Trim(cell, "0123456789.e-") == "" && strings.ContainsAny(cell, "0123456789")
	if isNumber || strings.IndexAny(cell, "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}
