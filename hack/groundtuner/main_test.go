package main

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"cotuner.io/cotuner/internal/tuner"
)

const conversation = `{"seed": 1, "gibPrice": 0.25, "resizeCost": 0.03, "parameterCost": 0.03, "restartCost": 5,
 "hosts": [{"name": "a", "cpu": 3000, "memory": 4096}],
 "vms": [{"name": "db", "host": "a", "cpu": {"min": 200, "max": 16000, "step": 100}, "memory": {"min": 512, "max": 8192, "step": 128}}],
 "apps": [{"name": "orders", "vms": ["db"], "responseTimeSLO": 0.07,
           "parameters": [{"name": "pool", "vm": "db", "min": 32, "max": 3072, "step": 32, "memoryPerUnit": 1}]}]}
{"interval": 0, "config": {"vms": {"db": {"cpu": 2000, "memory": 2048}}, "parameters": {"orders": {"pool": 128}}},
 "apps": {"orders": {"throughput": 100, "responseTime": 2, "offered": 300}}, "vms": {"db": {"cpu": 1, "memory": 0.3}},
 "liveFloor": {"db": {"cpu": 2000, "memory": 2048}}, "mayRestart": false}
`

func TestASaturatedVMGrowsToItsHost(t *testing.T) {
	var out strings.Builder
	if err := serve("hybrid", strings.NewReader(conversation), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	var reply tuner.Config
	if err := json.Unmarshal([]byte(out.String()), &reply); err != nil {
		t.Fatal(err)
	}
	if size := reply.VMs["db"]; size.CPU != 3000 || size.Memory < 2048 || size.Memory > 4096 {
		t.Errorf("replied %s", &out)
	}
}

func TestAdviceInCalendarTimeWaitsForAWeekOfHistory(t *testing.T) {
	const config = `{"vms": {"db": {"cpu": 8000, "memory": 8192}}}`
	for days, smaller := range map[int]bool{6: false, 8: true} {
		use := "[" + strings.Repeat("0.1,", 960*days) + "0.1]"
		input := `{"platform": "kubevirt", "goal": "Utilization", "interval": 90, "start": 1700000000,
		 "vms": [{"name": "db", "cpu": {"min": 1000, "max": 8000, "step": 1000},
		          "memory": {"min": 1024, "max": 8192, "step": 128}}],
		 "history": {"config": ` + config + `, "vms": {"db": {"cpu": ` + use + `, "memory": ` + use + `}}}}
		{"time": 1700000090, "passive": true, "config": ` + config + `, "vms": {"db": {"cpu": 0.1, "memory": 0.1}}}`
		var out strings.Builder
		if err := serve("hybrid", strings.NewReader(input), &out, io.Discard); err != nil {
			t.Fatal(err)
		}
		var answer reply
		if err := json.Unmarshal([]byte(out.String()), &answer); err != nil {
			t.Fatal(err)
		}
		if size := answer.Recommended.VMs["db"]; (size.CPU < 8000) != smaller || (size.Memory < 8192) != smaller {
			t.Errorf("after %d days it replied %s", days, &out)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, c := range map[string]struct{ strategy, input string }{
		"use hybrid or published": {"best", conversation},
		"reading the problem":     {"hybrid", ""},
		"reading an observation":  {"published", conversation + "{"},
	} {
		if err := serve(c.strategy, strings.NewReader(c.input), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
