package assess

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// This file has the words that the table and the page share.

var english = message.NewPrinter(language.English)

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return english.Sprintf("%d %s", n, thing)
}

// some names a few VMs, and counts the rest.
func some(vms []VM) string {
	const most = 3
	var names []string
	for _, vm := range vms[:min(len(vms), most)] {
		names = append(names, vm.Namespace+"/"+vm.Name)
	}
	if len(vms) > most {
		return english.Sprintf("%s and %d more", strings.Join(names, ", "), len(vms)-most)
	}
	return strings.Join(names, ", ")
}

func (a Amount) String() string {
	figure := func(f float64) string { return strings.TrimSuffix(english.Sprintf("%.1f", f), ".0") }
	return figure(a.Cores) + " cores and " + figure(a.GiB) + " GiB"
}

func (vm VM) sizeText(size resources.Size) string {
	if size == (resources.Size{}) {
		return "unknown"
	}
	text := size.String()
	if vm.Machines > 1 {
		return fmt.Sprintf("%d x %s", vm.Machines, text)
	}
	return text
}

// NowText is the present size.
func (vm VM) NowText() string { return vm.sizeText(vm.size) }

// AdvisedText is the recommended size, if that differs.
func (vm VM) AdvisedText() string {
	if vm.advised == vm.size {
		return "-"
	}
	return vm.sizeText(vm.advised)
}

// AdvisedThenText is the size of the back-test.
func (vm VM) AdvisedThenText() string { return vm.sizeText(vm.BackTest.advised) }

// TakesText is the change, with what stands in its way.
func (vm VM) TakesText() string {
	if vm.Change == NoChange {
		return "-"
	}
	text := string(vm.Change)
	if vm.ThroughGit {
		text += ", through Git"
	}
	if vm.Obstacle != nil {
		text += " (" + string(vm.Obstacle.Reason) + ")"
	}
	return text
}

// MarksText lists the marks.
func (vm VM) MarksText() string {
	words := make([]string, len(vm.Marks))
	for i, mark := range vm.Marks {
		words[i] = string(mark)
	}
	return strings.Join(words, ", ")
}

// ShortText says on how many days of the back-test the VM was short.
func (vm VM) ShortText() string {
	if vm.BackTest == nil {
		return "-"
	}
	var parts []string
	if days := vm.BackTest.Short.CPU; days > 0 {
		parts = append(parts, fmt.Sprint("CPU ", days))
	}
	if days := vm.BackTest.Short.Memory; days > 0 {
		parts = append(parts, fmt.Sprint("memory ", days))
	}
	return cmp.Or(strings.Join(parts, ", "), "0")
}

// MarksText counts the VMs with each mark.
func (t Total) MarksText() string {
	var parts []string
	for _, mark := range marks {
		if t.Marks[mark] > 0 {
			parts = append(parts, english.Sprintf("%d %s", t.Marks[mark], mark))
		}
	}
	return strings.Join(parts, ", ")
}

// ChangesText counts the changes that the advice takes.
func (t Total) ChangesText() string {
	var parts []string
	names := map[Change]string{Restart: "restart", Migration: "live migration", Live: "live change"}
	for _, change := range []Change{Restart, Migration, Live} {
		if t.Changes[change] > 0 {
			parts = append(parts, count(t.Changes[change], names[change]))
		}
	}
	return strings.Join(parts, ", ")
}

// Percent is the saving as a share of the cost.
func (t Total) Percent() string {
	if t.MonthlyCost == 0 {
		return "0%"
	}
	return fmt.Sprintf("%d%%", int(100*t.MonthlySaving/t.MonthlyCost))
}

// SavingSentence is the headline.
func (r *Report) SavingSentence() string {
	t, money := r.Total, r.Prices.Format
	text := fmt.Sprintf("The advice saves %s a month, %s of %s",
		money(t.MonthlySaving), t.Percent(), money(t.MonthlyCost))
	switch {
	case t.MonthlySaving < 0:
		text = fmt.Sprintf("The advice adds %s a month to %s", money(-t.MonthlySaving), money(t.MonthlyCost))
	case t.GrowthCost > 0:
		text += fmt.Sprintf(", after %s for growth", money(t.GrowthCost))
	}
	return text + "."
}

// SchedulerSentence says how much of the saving others can use. It is empty if there is no saving.
func (r *Report) SchedulerSentence() string {
	t := r.Total
	switch {
	case t.MonthlySaving <= 0:
		return ""
	case t.Freed == t.Saved:
		return fmt.Sprintf("The scheduler gets back all of these %s.", t.Saved)
	}
	return fmt.Sprintf("Of these %s, the scheduler gets back %s, worth %s: the rest was overcommitted, or stays "+
		"requested.", t.Saved, t.Freed, r.Prices.Format(t.SchedulerSaving))
}

// BackTestSentence sums up the back-test.
func (r *Report) BackTestSentence() string {
	test := r.Total.BackTest
	if test.VMs == 0 {
		return "There is no back-test, as no VM had enough history for advice a week ago."
	}
	verb, money := "saved", test.Saving
	if money < 0 {
		verb, money = "cost", -money
	}
	return english.Sprintf("Given a week ago, the advice would have %s %s since, on %s. "+
		"Of %s, CPU would have been short on %d and memory on %d; at their real sizes, on %d and %d.",
		verb, r.Prices.Format(money), count(test.VMs, "VM"), count(test.Days, "VM-day"),
		test.Short.CPU, test.Short.Memory, test.ShortAnyway.CPU, test.ShortAnyway.Memory)
}

// Obstacles has a line for each reason, with the message of the VM that it costs the most.
func (r *Report) Obstacles() (lines []*fault.Fault) {
	hindered := slices.DeleteFunc(slices.Clone(r.VMs), func(vm VM) bool { return vm.Obstacle == nil })
	slices.SortStableFunc(hindered, func(a, b VM) int { return cmp.Compare(b.BlockedSaving, a.BlockedSaving) })
	for len(hindered) > 0 {
		first := hindered[0]
		same := func(vm VM) bool { return vm.Obstacle.Reason == first.Obstacle.Reason }
		total := totalOf(slices.DeleteFunc(slices.Clone(hindered), func(vm VM) bool { return !same(vm) }))
		extent := count(total.VMs, "VM")
		if total.BlockedSaving > 0 {
			extent += ", " + r.Prices.Format(total.BlockedSaving) + " a month more"
		}
		lines = append(lines, fault.New(first.Obstacle.Reason, "%s. %s: %v", extent, some([]VM{first}), first.Obstacle))
		hindered = slices.DeleteFunc(hindered, same)
	}
	return lines
}
