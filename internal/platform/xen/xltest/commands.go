package xltest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/internal/platform/xen/xl"
)

// Run implements xl.Machine.
func (h *Host) Run(ctx context.Context, command xl.Command) (xl.Output, error) {
	var intercept func(xl.Command) *xl.Output
	h.Edit(func() { h.calls, intercept = append(h.calls, command), h.Intercept })
	if intercept != nil {
		if output := intercept(command); output != nil {
			return *output, nil
		}
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.settle()
	text, err := h.answer(command.Args)
	if err != nil {
		return xl.Output{Stderr: err.Error() + "\n", ExitCode: 1}, ctx.Err()
	}
	return xl.Output{Stdout: text}, ctx.Err()
}

func (h *Host) answer(args []string) (string, error) {
	switch strings.Join(args[:min(3, len(args))], " ") {
	case "xl info":
		return fmt.Sprintf("nr_cpus : %d\ntotal_memory : %d\nfree_memory : %d\nxen_version : 4.17.7\n", h.CPUs,
			h.Memory, h.free()), nil
	case "xl list -v":
		return h.table(), nil
	case "xl list -l":
		return h.configs(args[3:]), nil
	case "xl create --dryrun", "xl create --quiet":
		guest, ok := h.ConfigFiles[args[len(args)-1]]
		if !ok {
			return "", fmt.Errorf("failed to read config file %s", args[len(args)-1])
		}
		if args[2] == "--quiet" {
			h.build(guest)
		}
		return configJSON(guest.Config), nil
	}
	if args[0] == "xenstore-ls" {
		return h.store(), nil
	}
	operands := slices.DeleteFunc(slices.Clone(args[2:]), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	for _, guest := range h.Guests {
		if strconv.FormatInt(guest.ID, 10) == operands[0] {
			return "", h.change(guest, args[1], operands[len(operands)-1])
		}
	}
	return "", fmt.Errorf("%s is an invalid domain identifier", operands[0])
}

func (h *Host) change(guest *Guest, verb, operand string) error {
	// Like xl, it takes what is not a number for 0.
	value, _ := strconv.ParseInt(strings.TrimSuffix(operand, "m"), 10, 64)
	switch {
	case verb == "sched-"+guest.Scheduler && value <= 100*guest.MaxVCPUs:
		guest.Cap = value
	case verb == "vcpu-set" && 1 <= value && value <= min(guest.MaxVCPUs, max(h.CPUs, guest.VCPUs)):
		if !guest.HVM || value > guest.VCPUs {
			guest.VCPUs = value
		}
	case verb == "mem-set" && value <= guest.MaxMemory:
		guest.TargetMemory = value + guest.surplus
	case (verb == "shutdown" || verb == "reboot") && guest.Stalled:
	case verb == "shutdown":
		h.remove(guest)
	case verb == "reboot":
		h.remove(guest)
		h.build(*guest)
	case verb == "migrate" && h.Peers[operand] != nil:
		h.remove(guest)
		h.Peers[operand].Start(*guest)
	default:
		return fmt.Errorf("libxl: error: cannot %s %s", verb, operand)
	}
	return nil
}

func (h *Host) table() string {
	const row = "%-40s %5d %5d %5d     %s  %8.1f %s        -                -\n"
	var text strings.Builder
	text.WriteString("Name                                        ID   Mem VCPUs\tState\tTime(s)   UUID              " +
		"              Reason-Code\tSecurity Label\n")
	fmt.Fprintf(&text, row, "Domain-0", 0, Dom0Memory, 1, "r-----", 1.0, "00000000-0000-0000-0000-000000000000")
	for _, guest := range h.Guests {
		fmt.Fprintf(&text, row, guest.Name, guest.ID, guest.Memory, guest.OnlineVCPUs, guest.State,
			float32(guest.CPUTime), guest.UUID)
	}
	return text.String()
}

func (h *Host) configs(only []string) string {
	entries := []string{`{"domid": 0, "config": {"c_info": {"name": "Domain-0"}}}`}
	for _, guest := range h.Guests {
		if !guest.Unreadable && (len(only) == 0 || only[0] == strconv.FormatInt(guest.ID, 10)) {
			entries = append(entries, fmt.Sprintf(`{"domid": %d, "config": %s}`, guest.ID, configJSON(guest.Config)))
		}
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func configJSON(c xl.Config) string {
	var vcpus []string
	for vcpu := range c.VCPUs {
		vcpus = append(vcpus, strconv.FormatInt(vcpu, 10))
	}
	kind := "pv"
	if c.HVM {
		kind = "hvm"
	}
	return fmt.Sprintf(
		`{"c_info": {"type": %q, "name": %q, "uuid": %q},
		"b_info": {"max_vcpus": %d, "avail_vcpus": [%s], "max_memkb": %d,
		"target_memkb": %d, "video_memkb": %d, "sched_params": {"sched": %q, "cap": %d}}}`,
		kind, c.Name, c.UUID, c.MaxVCPUs, strings.Join(vcpus, ","), c.MaxMemory<<10, c.TargetMemory<<10,
		c.VideoMemory<<10, c.Scheduler, c.Cap)
}

func (h *Host) store() string {
	var text strings.Builder
	for _, guest := range h.Guests {
		if guest.heartbeat > 0 {
			fmt.Fprintf(&text, "/local/domain/%[1]d/data/meminfo_free = "+
				"\"%d\"\n/local/domain/%[1]d/data/cotuner_heartbeat = \"%[3]d\"\n",
				guest.ID, guest.available<<10, guest.heartbeat)
		}
	}
	return text.String()
}
