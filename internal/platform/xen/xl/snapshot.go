package xl

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Snapshot is a host and its guests. dom0 is not among them.
type Snapshot struct {
	Host    Host
	Domains []Domain
}

// Host is what xl info shows, and what else is known of dom0.
type Host struct {
	Version string
	CPUs    int64
	// FreeMemory leaves out what is claimed for domains that are being built.
	TotalMemory, FreeMemory int64
	// Boot changes when the host restarts, after which domain IDs repeat.
	Boot string
	// Xapi means XCP-ng or XenServer, whose toolstack overrides what xl sets.
	Xapi bool
}

// Domain is a guest: what it has, from xl list -v, and what it was given, from xl list -l.
type Domain struct {
	Status
	Config
	// ID is new each time the domain is built.
	ID int64
	// Name is the one in xl list. A domain keeps its UUID through a reboot or migration, but not always its name.
	Name, UUID string
	// Configured is false if xl could not read Config, as while the domain is built or destroyed.
	Configured bool
	// Stub marks a domain that runs an HVM guest's QEMU. It never has a Config, and keeps its size.
	Stub bool
}

// Status is what a guest has now.
type Status struct {
	Memory      int64
	OnlineVCPUs int64
	// CPUTime is in seconds, with the precision of a float32.
	CPUTime                 float64
	Paused, Shutdown, Dying bool
}

// Config is what a guest was given.
type Config struct {
	Name, UUID string
	// HVM guests run under QEMU, from which xl can take no vCPU back.
	HVM                     bool
	TargetMemory, MaxMemory int64
	// VideoMemory is part of the target that an HVM guest's allocation may lack.
	VideoMemory     int64
	VCPUs, MaxVCPUs int64
	Scheduler       string
	// Cap is in percent of one physical CPU for the whole domain. 0 means none.
	Cap int64
}

// CanCap reports whether the scheduler of the domain's CPU pool has caps.
func (c Config) CanCap() bool { return c.Scheduler == "credit" || c.Scheduler == "credit2" }

// Snapshot reads the host in three calls of xl, however many domains it has.
func (d Driver) Snapshot(ctx context.Context) (Snapshot, error) {
	table, err := d.call(ctx, "list", "-v")
	if err != nil {
		return Snapshot{}, err
	}
	domains, err := parseTable(table)
	if err != nil {
		return Snapshot{}, err
	}
	configs, err := d.configs(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	domains = slices.DeleteFunc(domains, func(domain Domain) bool { return domain.ID == 0 })
	for i, domain := range domains {
		if config := configs[domain.ID]; config.UUID == domain.UUID {
			domains[i].Config, domains[i].Configured = config, true
			continue
		}
		served := func(guest Domain) bool { return guest.Name+"-dm" == domain.Name }
		domains[i].Stub = slices.ContainsFunc(domains, served)
	}
	// Free memory is read last, so a guest that grows meanwhile is counted twice, not missed.
	host, err := d.host(ctx)
	return Snapshot{Host: host, Domains: domains}, err
}

// configs puts up with errors for single domains, which xl leaves out of its answer.
func (d Driver) configs(ctx context.Context) (map[int64]Config, error) {
	output, err := d.run(ctx, CallTimeout, Command{Args: []string{"xl", "list", "-l"}})
	if err != nil {
		return nil, err
	}
	configs, err := parseConfigs(output.Stdout)
	if len(configs) == 0 && output.Stderr != "" {
		return nil, fmt.Errorf("xl list -l read no domain; it needs to write in /var/lib/xen: %s", cause(output))
	}
	return configs, err
}

func (d Driver) host(ctx context.Context) (Host, error) {
	text, err := d.call(ctx, "info")
	if err != nil {
		return Host{}, err
	}
	host, err := parseInfo(text)
	if err != nil {
		return Host{}, err
	}
	boot, err := d.Machine.ReadFile("/proc/sys/kernel/random/boot_id")
	host.Boot = strings.TrimSpace(string(boot))
	host.Xapi = exists(d.Machine, "/etc/xensource-inventory") || exists(d.Machine, "/etc/xapi.conf")
	return host, err
}

// OwnedByLibvirt reports whether libvirt made the domain, and so keeps its own record of its size.
func (d Driver) OwnedByLibvirt(domain Domain) bool {
	return exists(d.Machine, fmt.Sprintf("/var/lib/xen/userdata-d.%d.%s.libvirt-xml", domain.ID, domain.UUID))
}
