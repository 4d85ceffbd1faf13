package xl

import (
	"fmt"
	"strings"
	"testing"
)

// FuzzParsers checks that no output makes a parser panic, or yields a negative amount.
func FuzzParsers(f *testing.F) {
	for _, name := range []string{
		"xl-list-v", "xl-list-l-idle", "xl-list-l-dom0", "xl-info", "xl-create-dryrun", "xenstore-ls-data",
	} {
		f.Add(captured(f, name).Stdout)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var amounts []int64
		domains, _ := parseTable(text)
		for _, domain := range domains {
			amounts = append(amounts, domain.ID, domain.Memory, domain.OnlineVCPUs, int64(domain.CPUTime))
		}
		configs, _ := parseConfigs(text)
		preview, _ := parsePreview(text)
		for _, config := range configs {
			amounts = append(amounts, config.TargetMemory, config.MaxMemory, config.VideoMemory, config.MaxVCPUs,
				config.Cap)
		}
		host, _ := parseInfo(text)
		for id, report := range parseReports(text) {
			amounts = append(amounts, id, report.Available)
		}
		for _, amount := range append(amounts, preview.TargetMemory, host.CPUs, host.FreeMemory, host.TotalMemory) {
			if amount < 0 {
				t.Fatalf("read %d", amount)
			}
		}
	})
}

// FuzzDomainName checks that no name changes what is read of its domain's row.
func FuzzDomainName(f *testing.F) {
	for _, name := range []string{"idle", "my vm 7 2", "a\nb", "", "1 2 3 r----- 0.0", "\xff"} {
		f.Add(name)
	}
	head := strings.Join(strings.SplitAfter(captured(f, "xl-list-v").Stdout, "\n")[:2], "")
	f.Fuzz(func(t *testing.T, name string) {
		domains, err := parseTable(head + fmt.Sprintf(
			"%-40s %5d %5d %5d     -b----  %8.1f %s        -                -\n", name, 1, 160, 1, 43.9, idleUUID))
		if err != nil {
			// A name that holds a whole row may be refused.
			return
		}
		if got := domains[len(domains)-1]; got.ID != 1 || got.UUID != idleUUID || got.Status != idle.Status {
			t.Fatalf("read %+v", got)
		}
	})
}
