// Package xl reads and changes a Xen host through its own xl command.
//
// Many of xl's failures exit 0, and it takes names for options and an empty argument for dom0. So the
// driver passes only numbers that it has checked, takes libxl's error lines for failure, and reads
// every setting back. Memory is in MiB.
package xl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The longest that each kind of call may take. xl hangs for as long as xenstored does.
const (
	CallTimeout    = 30 * time.Second
	CreateTimeout  = 10 * time.Minute
	MigrateTimeout = time.Hour
)

// MinMemory is the least that the driver gives a guest. xl accepts 0.
const MinMemory = 64

// Driver runs xl in dom0.
type Driver struct {
	Machine Machine
}

// SetCap limits a domain to a percentage of one physical CPU.
func (d Driver) SetCap(ctx context.Context, domain Domain, percent int64) error {
	if percent < 1 {
		return fmt.Errorf("a cap of %d%% would mean no cap", percent)
	}
	if !domain.CanCap() {
		return fmt.Errorf("scheduler %q has no cap", domain.Scheduler)
	}
	return d.set(ctx, domain, percent, func(c Config) int64 { return c.Cap },
		"sched-"+domain.Scheduler, "-d", number(domain.ID), "-c", number(percent))
}

// SetVCPUs sets how many vCPUs a domain may have online. It is for the guest to follow.
func (d Driver) SetVCPUs(ctx context.Context, domain Domain, count int64) error {
	if count < 1 || count > domain.MaxVCPUs {
		return fmt.Errorf("the domain takes 1 to %d vCPUs, not %d", domain.MaxVCPUs, count)
	}
	if domain.HVM && count < domain.VCPUs {
		return fmt.Errorf("an HVM guest keeps the %d vCPUs that it has", domain.VCPUs)
	}
	return d.set(ctx, domain, count, func(c Config) int64 { return c.VCPUs },
		"vcpu-set", number(domain.ID), number(count))
}

// SetMemory sets a domain's memory target. It is for the guest to follow, and for the caller to
// check that the host has room: xl lets a guest take all that is free.
func (d Driver) SetMemory(ctx context.Context, domain Domain, memory int64) error {
	if memory < MinMemory || memory > domain.MaxMemory {
		return fmt.Errorf("the domain takes %d to %d MiB, not %d", MinMemory, domain.MaxMemory, memory)
	}
	config, err := d.change(ctx, domain, "mem-set", number(domain.ID), number(memory)+"m")
	// An HVM guest that was built below its maxmem gets 1 MiB more than mem-set says. Nothing shows that beforehand.
	if err == nil && config.HVM && config.TargetMemory == memory+1 {
		config, err = d.change(ctx, domain, "mem-set", number(domain.ID), number(memory-1)+"m")
	}
	return cmp.Or(err, confirm("mem-set", config.TargetMemory, memory))
}

func (d Driver) set(ctx context.Context, domain Domain, want int64, read func(Config) int64, args ...string) error {
	config, err := d.change(ctx, domain, args...)
	return cmp.Or(err, confirm(args[0], read(config), want))
}

// change runs a command, and reads what it has made of the domain's configuration.
func (d Driver) change(ctx context.Context, domain Domain, args ...string) (Config, error) {
	if err := d.command(ctx, domain, args...); err != nil {
		return Config{}, err
	}
	text, err := d.call(ctx, "list", "-l", number(domain.ID))
	if err != nil {
		return Config{}, err
	}
	configs, err := parseConfigs(text)
	if err == nil && configs[domain.ID].UUID != domain.UUID {
		err = fmt.Errorf("domain %d went away during xl %s", domain.ID, args[0])
	}
	return configs[domain.ID], err
}

func confirm(command string, got, want int64) error {
	if got != want {
		return fmt.Errorf("xl %s reported success, but the value is %d, not %d", command, got, want)
	}
	return nil
}

// Shutdown asks a guest to power off, and does not wait.
func (d Driver) Shutdown(ctx context.Context, domain Domain) error {
	return d.command(ctx, domain, "shutdown", number(domain.ID))
}

// Reboot asks a guest to reboot, and does not wait.
func (d Driver) Reboot(ctx context.Context, domain Domain) error {
	return d.command(ctx, domain, "reboot", number(domain.ID))
}

// Preview reads the domain that a config file would create.
func (d Driver) Preview(ctx context.Context, file string) (Config, error) {
	text, err := d.call(ctx, "create", "--dryrun", "--quiet", "--", file)
	if err != nil {
		return Config{}, err
	}
	return parsePreview(text)
}

// Create builds and starts a domain. It runs to its end even if ctx is cancelled.
func (d Driver) Create(ctx context.Context, file string) error {
	return d.detached(ctx, CreateTimeout, "create", "--quiet", "--", file)
}

// Migrate moves a running domain to another host over ssh. It runs to its end even if ctx is cancelled.
func (d Driver) Migrate(ctx context.Context, domain Domain, address string) error {
	if domain.ID < 1 {
		return errDom0
	}
	return d.detached(ctx, MigrateTimeout, "migrate", "--", number(domain.ID), address)
}

var errDom0 = errors.New("dom0 is never changed")

func (d Driver) command(ctx context.Context, domain Domain, args ...string) error {
	if domain.ID < 1 {
		return errDom0
	}
	_, err := d.call(ctx, args...)
	return err
}

// detached goes by the exit status alone: a migration that succeeds may log errors on the way,
// and the caller reads the result from the next snapshot.
func (d Driver) detached(ctx context.Context, timeout time.Duration, args ...string) error {
	_, err := d.run(context.WithoutCancel(ctx), timeout, Command{Args: append([]string{"xl"}, args...), Detached: true})
	return err
}

// call runs xl and returns its standard output.
func (d Driver) call(ctx context.Context, args ...string) (string, error) {
	output, err := d.run(ctx, CallTimeout, Command{Args: append([]string{"xl"}, args...)})
	if err == nil && strings.Contains(output.Stderr, "libxl: error") {
		err = fmt.Errorf("xl %s failed: %s", args[0], cause(output))
	}
	return output.Stdout, err
}

func (d Driver) run(ctx context.Context, timeout time.Duration, command Command) (Output, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	name := strings.Join(command.Args[:2], " ")
	output, err := d.Machine.Run(ctx, command)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return output, fmt.Errorf("%s gave no answer in %s; check xenstored, and the QEMU of each HVM guest: %w",
			name, timeout, err)
	case err != nil:
		return output, fmt.Errorf("running %s: %w", name, err)
	case output.ExitCode != 0:
		return output, fmt.Errorf("%s failed: %s", name, cause(output))
	}
	return output, nil
}

// cause picks the first error that xl logged; later ones are its consequences.
func cause(output Output) string {
	last := "exit status " + strconv.Itoa(output.ExitCode)
	for line := range strings.Lines(output.Stderr) {
		line = strings.TrimSpace(line)
		if line != "" {
			last = line
		}
		if strings.Contains(line, ": error: ") {
			break
		}
	}
	return fmt.Sprintf("%.300s", last)
}

func number(n int64) string { return strconv.FormatInt(n, 10) }
