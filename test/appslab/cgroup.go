package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// quotaPeriod is half the kernel's default, so that throttling adds less to a response time.
const quotaPeriod = 50 * time.Millisecond

// cgroup is one directory on cgroup v2, and one for each controller on v1.
type cgroup struct {
	v2                   bool
	cpu, cpuacct, memory string
}

// findCgroup locates a process's cgroup from its /proc/self/cgroup, below the mount point root.
func findCgroup(root, membership string) (cgroup, error) {
	dirs := map[string]string{}
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				dir := filepath.Join(root, controller, fields[2])
				if _, err := os.Stat(dir); err != nil {
					// A container sees its own cgroup mounted as the root.
					dir = filepath.Join(root, controller)
				}
				dirs[controller] = dir
			}
		}
	}
	switch unified := dirs[""]; {
	case dirs["cpu"] != "" && dirs["cpuacct"] != "" && dirs["memory"] != "":
		return cgroup{cpu: dirs["cpu"], cpuacct: dirs["cpuacct"], memory: dirs["memory"]}, nil
	case unified != "":
		return cgroup{v2: true, cpu: unified, cpuacct: unified, memory: unified}, nil
	}
	return cgroup{}, errors.New("this process is in no cgroup with the cpu and memory controllers")
}

func (g cgroup) dirs() []string { return slices.Compact([]string{g.cpu, g.cpuacct, g.memory}) }

func (g cgroup) child(name string) (cgroup, error) {
	child := cgroup{
		v2: g.v2, cpu: filepath.Join(g.cpu, name), cpuacct: filepath.Join(g.cpuacct, name),
		memory: filepath.Join(g.memory, name),
	}
	for _, dir := range child.dirs() {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return child, fmt.Errorf("the lab must be able to create cgroups: %w", err)
		}
	}
	return child, nil
}

func (g cgroup) remove() (err error) {
	for _, dir := range g.dirs() {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// delegate gives children the controllers ("+") or takes them back ("-"). Only v2 needs it.
func (g cgroup) delegate(sign string) error {
	if !g.v2 {
		return nil
	}
	return writeControl(g.cpu, "cgroup.subtree_control", sign+"cpu "+sign+"memory")
}

// join moves this process into the cgroup.
func (g cgroup) join() (err error) {
	for _, dir := range g.dirs() {
		err = errors.Join(err, writeControl(dir, "cgroup.procs", strconv.Itoa(os.Getpid())))
	}
	return err
}

// wrapper is a command that runs its arguments inside the cgroup.
func (g cgroup) wrapper() []string {
	const script = `until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"`
	return slices.Concat([]string{"sh", "-c", script, "sh"}, g.dirs(), []string{"--"})
}

// prefer gives the cgroup the highest weight, so that other work on the machine disturbs it little.
func (g cgroup) prefer() error {
	if g.v2 {
		return writeControl(g.cpu, "cpu.weight", "10000")
	}
	return writeControl(g.cpu, "cpu.shares", "102400")
}

func (g cgroup) limitCPU(cores float64) error {
	period := quotaPeriod.Microseconds()
	quota := int64(cores*float64(period) + 0.5)
	if g.v2 {
		return writeControl(g.cpu, "cpu.max", fmt.Sprint(quota, period))
	}
	return errors.Join(writeControl(g.cpu, "cpu.cfs_period_us", fmt.Sprint(period)),
		writeControl(g.cpu, "cpu.cfs_quota_us", fmt.Sprint(quota)))
}

func (g cgroup) limitMemory(bytes int64) error {
	if g.v2 {
		return writeControl(g.memory, "memory.max", fmt.Sprint(bytes))
	}
	return writeControl(g.memory, "memory.limit_in_bytes", fmt.Sprint(bytes))
}

func (g cgroup) cpuTime() (time.Duration, error) {
	if g.v2 {
		microseconds, err := readCounter(g.cpu, "cpu.stat", "usage_usec ")
		return time.Duration(microseconds) * time.Microsecond, err
	}
	nanoseconds, err := readCounter(g.cpuacct, "cpuacct.usage", "")
	return time.Duration(nanoseconds), err
}

// memoryUse returns the bytes that programs hold, shared memory included, and those of the page cache.
func (g cgroup) memoryUse() (held, cached int64, err error) {
	privateKey, filesKey := "rss ", "cache "
	if g.v2 {
		privateKey, filesKey = "anon ", "file "
	}
	private, privateErr := readCounter(g.memory, "memory.stat", privateKey)
	files, filesErr := readCounter(g.memory, "memory.stat", filesKey)
	shared, sharedErr := readCounter(g.memory, "memory.stat", "shmem ")
	return private + shared, files - shared, errors.Join(privateErr, filesErr, sharedErr)
}

func (g cgroup) oomKills() (int64, error) {
	if g.v2 {
		return readCounter(g.memory, "memory.events", "oom_kill ")
	}
	return readCounter(g.memory, "memory.oom_control", "oom_kill ")
}

func writeControl(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}

func readCounter(dir, file, prefix string) (int64, error) {
	path := filepath.Join(dir, file)
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		}
	}
	return 0, fmt.Errorf("%s has no line %q", path, prefix)
}

// enterCgroup creates the lab's cgroup under the current one, and moves this process to a leaf of it.
// leave undoes that, once the processes started since have ended.
func enterCgroup() (lab cgroup, leave func() error, err error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return lab, nil, err
	}
	current, err := findCgroup("/sys/fs/cgroup", string(membership))
	if err != nil {
		return lab, nil, err
	}
	lab, err = current.child(fmt.Sprint("cotuner-appslab-", os.Getpid()))
	if err != nil {
		return lab, nil, err
	}
	driver, err := lab.child("driver")
	leave = func() error {
		err := current.join()
		if err != nil {
			// On v2, only the root may have both processes and controllers for its children.
			err = errors.Join(lab.delegate("-"), current.delegate("-"), current.join())
		}
		return errors.Join(err, driver.remove(), lab.remove())
	}
	err = errors.Join(err, driver.join())
	if err == nil {
		err = current.delegate("+")
		if err != nil {
			err = fmt.Errorf(
				"%w; on cgroup v2, run the lab alone in a cgroup: systemd-run --scope -p Delegate=yes bin/appslab", err)
		}
	}
	if err == nil {
		err = errors.Join(lab.delegate("+"), lab.prefer())
	}
	if err != nil {
		return lab, nil, errors.Join(err, leave())
	}
	return lab, leave, nil
}
