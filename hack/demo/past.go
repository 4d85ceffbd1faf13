package main

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/workload"
)

const (
	pastDays = 14
	// pastScrapeInterval is a usual one for a real Prometheus.
	pastScrapeInterval = 30 * time.Second

	// The daily load, in requests per second.
	nightLoad, usualLoad = 15, 100
)

// job runs on the database for an hour each night. No request explains it.
var job = workload.Background{CPU: 1500, Memory: 2560}

// The shop of config/samples, as it has always been.
var (
	sampleSizes    = map[string]resources.Size{webVM: {CPU: 1000, Memory: 1024}, dbVM: {CPU: 8000, Memory: 8192}}
	sampleSettings = map[string]int64{sim.MaxThreads: 50}
)

// past is the shop's last two weeks. The demo may start at any hour, so the shop's noon is put at that hour.
func past(shop workload.App, start time.Time) workload.Past {
	midnight := start.Truncate(time.Hour).Add(-12 * time.Hour)
	load := sim.Wave(nightLoad, usualLoad).Varied(shop.Seed, 0.03)
	jobRuns := sim.Every(sim.Day, time.Hour, time.Hour)
	return workload.Past{
		App: shop, From: start.Add(-pastDays * sim.Day), Until: start, Step: pastScrapeInterval,
		Size:     func(_ time.Time, vm string) resources.Size { return sampleSizes[vm] },
		Settings: func(time.Time) map[string]int64 { return sampleSettings },
		Load:     func(at time.Time) float64 { return load(at.Sub(midnight)) },
		Background: func(at time.Time, vm string) workload.Background {
			if vm == dbVM && jobRuns(at.Sub(midnight)) {
				return job
			}
			return workload.Background{}
		},
	}
}
