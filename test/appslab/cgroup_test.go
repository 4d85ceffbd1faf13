package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A machine has one version only, so both are checked here against plain folders.
func TestBothCgroupVersions(t *testing.T) {
	for name, test := range map[string]struct {
		membership      string
		kernel, written map[string]string
	}{
		"v1": {
			membership: "4:memory:/job\n2:cpu,cpuacct:/not/mounted/here\n0::/\n",
			kernel: map[string]string{
				"cpuacct/web/cpuacct.usage":         "2000000000\n",
				"memory/job/web/memory.stat":        "cache 105\nshmem 96\nrss 4000\nrss_huge 0\n",
				"memory/job/web/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n",
			},
			written: map[string]string{
				"cpu/web/cpu.cfs_period_us": "50000", "cpu/web/cpu.cfs_quota_us": "22500",
				"memory/job/web/memory.limit_in_bytes": "1024",
			},
		},
		"v2": {
			membership: "0::/job\n",
			kernel: map[string]string{
				"job/web/cpu.stat":      "usage_usec 2000000\nuser_usec 1\n",
				"job/web/memory.stat":   "anon 4000\nfile 105\nshmem 96\nanon_thp 0\n",
				"job/web/memory.events": "oom 5\noom_kill 3\n",
			},
			written: map[string]string{
				"job/web/cpu.max": "22500 50000", "job/web/memory.max": "1024",
				"job/cgroup.subtree_control": "+cpu +memory",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			check := func(errs ...error) {
				t.Helper()
				if err := errors.Join(errs...); err != nil {
					t.Fatal(err)
				}
			}
			for file, content := range test.kernel {
				check(os.MkdirAll(filepath.Join(root, filepath.Dir(file)), 0o700), writeControl(root, file, content))
			}
			current, err := findCgroup(root, test.membership)
			check(err)
			web, err := current.child("web")
			check(err, current.delegate("+"), web.limitCPU(3*coresPerVCPU), web.limitMemory(1024))

			written := map[string]string{}
			for file := range test.written {
				content, err := os.ReadFile(filepath.Join(root, file))
				check(err)
				written[file] = string(content)
			}
			if diff := cmp.Diff(test.written, written); diff != "" {
				t.Error(diff)
			}
			used, usedErr := web.cpuTime()
			held, cached, memoryErr := web.memoryUse()
			kills, killsErr := web.oomKills()
			check(usedErr, memoryErr, killsErr)
			if used != 2*time.Second || held != 4096 || cached != 9 || kills != 3 {
				t.Errorf("read %s of CPU, %d bytes, %d of cache and %d kills", used, held, cached, kills)
			}
		})
	}
}
