package controllers

import (
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/price"
)

// describeTotals sums up all VMs, also those that status.vms has no room for, in sizes and in money.
func describeTotals(status *v1alpha1.VMClusterStatus, prices price.Prices, report cycle.Report) {
	totals, past := report.Totals(), report.Savings
	status.Machines, status.Allocated = int32(totals.Machines), new(totals.Allocated.Quantities())
	status.Recommended = nil
	if slices.ContainsFunc(report.VMs, func(vm cycle.VMReport) bool { return vm.Recommended != nil }) {
		status.Recommended = new(totals.Allocated.Minus(totals.Possible.Guests).Quantities())
	}
	status.Saved = &v1alpha1.Savings{
		CoreHours: price.Decimal(past.CoreHours), GiBHours: price.Decimal(past.GiBHours),
		Amount: price.Decimal(prices.OfHours(past.CoreHours, past.GiBHours)),
	}
	monthly := func(saving record.Saving) v1alpha1.MonthlySaving {
		return v1alpha1.MonthlySaving{
			Amount: price.Decimal(prices.Monthly(saving.Guests)), Scheduler: price.Decimal(prices.Monthly(saving.Scheduler)),
		}
	}
	status.Monthly = &v1alpha1.Monthly{
		Cost:  price.Decimal(prices.Monthly(totals.Allocated)),
		Saved: monthly(totals.Made), Possible: monthly(totals.Possible),
	}
	status.Prices = prices.Status()
}
