package explain

import (
	"fmt"
	"io"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/price"
)

func (s Summary) money(decimal string) string {
	return price.FromStatus(s.Prices).Format(price.Amount(decimal))
}

// saved is in hours if an older operator has stated no prices.
func (s Summary) saved() string {
	switch {
	case s.Monthly != nil:
		return s.money(s.Monthly.Saved.Amount) + "/month"
	case s.Saved != nil:
		return fmt.Sprintf("%s core-h, %s GiB-h", s.Saved.CoreHours, s.Saved.GiBHours)
	}
	return ""
}

func (s Summary) possible() string {
	if s.Monthly == nil || s.Recommended == nil {
		return ""
	}
	return s.money(s.Monthly.Possible.Amount) + "/month"
}

// writePrices states each set of prices once. Shards may have different ones.
func writePrices(out io.Writer, summaries []Summary) {
	var stated []string
	for _, s := range summaries {
		if s.Prices != nil && !slices.Contains(stated, s.Prices.Note) {
			stated = append(stated, s.Prices.Note)
			fmt.Fprintf(out, "\n%s\n", s.Prices.Note)
		}
	}
}

func (s Summary) writeSavings(out io.Writer) {
	if s.Saved == nil {
		return
	}
	hours := fmt.Sprintf("%s core-hours and %s GiB-hours so far", s.Saved.CoreHours, s.Saved.GiBHours)
	if s.Monthly == nil {
		fmt.Fprintln(out, "Saved:    ", hours)
		return
	}
	prices := price.FromStatus(s.Prices)
	words := func(saving v1alpha1.MonthlySaving) string {
		return prices.Saving(price.Amount(saving.Amount), price.Amount(saving.Scheduler))
	}
	fmt.Fprintf(out, "Cost:      %s a month. %s\n", s.money(s.Monthly.Cost), prices.Sentence())
	if s.Recommended != nil {
		fmt.Fprintln(out, "Advice:    following it", words(s.Monthly.Possible))
	}
	fmt.Fprintln(out, "Changes:   what has been resized", words(s.Monthly.Saved))
	fmt.Fprintf(out, "Saved:     %s, worth %s\n", hours, s.money(s.Saved.Amount))
}
