package xl

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSnapshotJoinsWhatGuestsHaveAndWereGiven(t *testing.T) {
	got, err := Driver{newReplay(t)}.Snapshot(t.Context())
	check(t, err)

	burn := idle
	burn.ID, burn.Name, burn.UUID, burn.CPUTime = 2, "burn", "abe7f15a-0676-11f2-b1ac-525400123456", 71.9
	burn.Config.Name, burn.Config.UUID = burn.Name, burn.UUID
	want := Snapshot{
		Host:    Host{Version: "4.17.7", CPUs: 2, TotalMemory: 1535, FreeMemory: 684, Boot: "b007"},
		Domains: []Domain{idle, burn},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSnapshotKeepsADomainThatXLCannotRead(t *testing.T) {
	machine := newReplay(t)
	machine.answers["xl list -l"] = Output{
		Stdout: captured(t, "xl-list-l-idle").Stdout, Stderr: captured(t, "xl-list-dying").Stderr,
	}
	got, err := Driver{machine}.Snapshot(t.Context())
	check(t, err)
	if len(got.Domains) != 2 || !got.Domains[0].Configured || got.Domains[1].Configured {
		t.Errorf("want domain 1 configured and domain 2 not, got %+v", got.Domains)
	}
}

// The guest hvm was given "xl mem-set 2 224m". The guest web is being built, and its stub domain runs already.
func TestSnapshotReadsHVMGuestsAndStubDomains(t *testing.T) {
	machine := newReplay(t)
	machine.answers["xl list -v"] = captured(t, "xl-list-v-hvm")
	machine.answers["xl list -l"] = captured(t, "xl-list-l-hvm")
	got, err := Driver{machine}.Snapshot(t.Context())
	check(t, err)

	const uuid = "57d1ddcb-68ef-486b-ae00-dba7fa0bbd6d"
	want := []Domain{{
		ID: 2, Name: "hvm", UUID: uuid, Configured: true,
		Status: Status{Memory: 216, OnlineVCPUs: 2, CPUTime: 89.2},
		Config: Config{
			Name: "hvm", UUID: uuid, HVM: true, TargetMemory: 225, MaxMemory: 384, VideoMemory: 8,
			VCPUs: 2, MaxVCPUs: 2, Scheduler: "credit2",
		},
	}, {
		ID: 5, Name: "web", UUID: "bcdf8b7f-50b4-46e7-9329-c9a030e850d5",
		Status: Status{Memory: 55, OnlineVCPUs: 1, Paused: true},
	}, {
		ID: 6, Name: "web-dm", UUID: "45163142-cd87-4ba4-a681-63f672520208", Stub: true,
		Status: Status{Memory: 152, OnlineVCPUs: 1, CPUTime: 6.6},
	}}
	if diff := cmp.Diff(want, got.Domains); diff != "" {
		t.Error(diff)
	}
}

func TestSnapshotDoesNotJoinTwoDomainsThatHadOneID(t *testing.T) {
	machine := newReplay(t)
	machine.answers["xl list -l"] = Output{
		Stdout: strings.Replace(captured(t, "xl-list-l").Stdout, "91f32d50", "00000001", 1),
	}
	got, err := Driver{machine}.Snapshot(t.Context())
	check(t, err)
	if got.Domains[0].Configured {
		t.Errorf("got %+v", got.Domains[0])
	}
}

func TestSnapshotFails(t *testing.T) {
	unreadable := captured(t, "xl-list-l-unreadable")
	for name, test := range map[string]struct {
		command string
		answer  Output
		want    string
	}{
		"every domain left out": {"xl list -l", unreadable, "/var/lib/xen"},
		"JSON cut short":        {"xl list -l", Output{Stdout: "[\n\n", Stderr: unreadable.Stderr}, "/var/lib/xen"},
		"S-expressions":         {"xl list -l", Output{Stdout: "(domain\n\t(domid 0)\n)\n"}, "output_format"},
		"info without its keys": {"xl info", captured(t, "xl-info-bogus"), "no number for"},
		"not root":              {"xl list -v", captured(t, "xl-nonroot"), "Permission denied"},
		"help for a table":      {"xl list -v", captured(t, "name-dash-h"), "no table"},
		"table cut short":       {"xl list -v", Output{Stdout: captured(t, "xl-list-v").Stdout[:400]}, "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			machine := newReplay(t)
			machine.answers[test.command] = test.answer
			_, err := Driver{machine}.Snapshot(t.Context())
			wantError(t, err, test.want)
		})
	}
}

func TestOtherToolstacksAreDetected(t *testing.T) {
	machine := newReplay(t)
	driver := Driver{machine}
	if driver.OwnedByLibvirt(idle) {
		t.Error("a domain of xl's counts as libvirt's")
	}
	machine.files["/etc/xensource-inventory"] = ""
	machine.files["/var/lib/xen/userdata-d.1."+idleUUID+".libvirt-xml"] = ""
	got, err := driver.Snapshot(t.Context())
	check(t, err)
	if !got.Host.Xapi || !driver.OwnedByLibvirt(idle) {
		t.Errorf("xapi %t, libvirt %t; want both", got.Host.Xapi, driver.OwnedByLibvirt(idle))
	}
}

func TestTableTakesAnyName(t *testing.T) {
	var names []string
	for _, table := range strings.Split(captured(t, "xl-list-v-odd-names").Stdout, "Name ")[1:] {
		domains, err := parseTable("Name " + table)
		check(t, err)
		if guest := domains[1]; len(domains) != 2 || guest.ID != 1 || guest.Memory != 320 || guest.OnlineVCPUs != 1 {
			t.Errorf("misread as %+v", domains)
		}
		names = append(names, domains[1].Name)
	}
	want := []string{
		"my vm 7 2", "1", "-x", "a-very-long-domain-name-that-is-longer-than-forty-characters-0123456789", "a\nb",
		"idle",
	}
	if diff := cmp.Diff(want, names); diff != "" {
		t.Error(diff)
	}
}

func TestTableStates(t *testing.T) {
	head := strings.Join(strings.SplitAfter(captured(t, "xl-list-v").Stdout, "\n")[:2], "")
	for _, test := range []struct {
		capture, state string
		want           Status
	}{
		{"reboot-idle", "------", Status{Memory: 200, OnlineVCPUs: 1, CPUTime: 0.7}},
		{"reboot-idle", "--p---", Status{Paused: true}},
		{"reboot-idle", "--psr-", Status{Memory: 200, OnlineVCPUs: 1, CPUTime: 90.1, Paused: true, Shutdown: true}},
		{"xl-list-shutdown-no-monitor", "---sr-", Status{Memory: 200, OnlineVCPUs: 1, CPUTime: 117.8, Shutdown: true}},
		{"xl-list-dying", "--p--d", Status{OnlineVCPUs: 1, CPUTime: 286.3, Paused: true, Dying: true}},
		{"migrate-localhost-pvh", "---ss-", Status{Memory: 160, OnlineVCPUs: 1, CPUTime: 104.2, Shutdown: true}},
	} {
		text := captured(t, test.capture).Stdout
		start := strings.LastIndex(text[:strings.Index(text, test.state)+1], "\n") + 1
		row, _, _ := strings.Cut(text[start:], "\n")
		domains, err := parseTable(head + row)
		check(t, err)
		if diff := cmp.Diff(test.want, domains[1].Status); diff != "" {
			t.Errorf("%s: %s", test.state, diff)
		}
	}
}

func TestPreview(t *testing.T) {
	machine := newReplay(t)
	machine.answers["xl create --dryrun --quiet -- /etc/xen/standby.cfg"] = captured(t, "xl-create-dryrun")
	got, err := Driver{machine}.Preview(t.Context(), "/etc/xen/standby.cfg")
	check(t, err)
	if diff := cmp.Diff(Config{
		Name: "standby", UUID: got.UUID, TargetMemory: 160, MaxMemory: 160, VCPUs: 1, MaxVCPUs: 2,
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestReports(t *testing.T) {
	// Guest 1 has also written text that looks like a report of guest 2.
	data, want := captured(t, "xenstore-ls-data"), map[int64]Report{1: {Available: 227, Heartbeat: "28.17"}}
	for name, answers := range map[string]map[string]Output{
		"in one call": {"xenstore-ls -f /local/domain/9/data /local/domain/1/data": data},
		"though another guest removed its folder": {
			"xenstore-ls -f /local/domain/9/data /local/domain/1/data": captured(t, "xenstore-ls-missing"),
			"xenstore-ls -f /local/domain":                             data,
		},
	} {
		got, err := Driver{&replay{answers: answers}}.Reports(t.Context(), []Domain{{ID: 9}, idle})
		check(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestMalformedReportsAreNone(t *testing.T) {
	data := captured(t, "xenstore-ls-data").Stdout
	for _, text := range []string{
		captured(t, "xenstore-ls-guest").Stdout,
		strings.Replace(data, "cotuner_heartbeat", "other", 1),
		strings.Replace(data, "233108", "-1", 1),
		strings.Replace(data, "233108", "", 1),
		strings.Replace(data, "233108", "99999999999999999999", 1),
	} {
		if got := parseReports(text); len(got) > 0 {
			t.Errorf("read %v from:\n%s", got, text)
		}
	}
}
