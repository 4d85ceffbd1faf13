package main

import (
	"fmt"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// stage builds a scenario in lab time. Its seed varies the applications as well as the noise.
type stage struct {
	*sim.Scenario
	variety
}

// scenario is a named way to set a stage.
type scenario struct {
	name      string
	intervals int
	set       func(stage)
}

// labs builds the scenario for seeds 1 to n.
func (s scenario) labs(n int) []*lab {
	labs := make([]*lab, n)
	for i := range labs {
		seed := uint64(i + 1)
		st := stage{sim.NewScenario(seed, s.intervals), newVariety(seed)}
		s.set(st)
		labs[i] = newLab(st.Scenario)
	}
	return labs
}

// pair adds a shop and a database, whose load is a third of the shop's.
func (s stage) pair(load sim.Load) {
	s.AddShop("shop", s.shop(), load)
	s.AddDatabase("orders", s.database(), func(interval int) float64 { return load(interval) / 3 })
}

func (s stage) startAt(size resources.Size) {
	for vm := range s.Initial.VMs {
		s.Initial.VMs[vm] = size
	}
}

const (
	// The paper's loads are in clients and warehouses. These rates make its heaviest mix fill about nine
	// tenths of a host's CPU when all is well tuned.
	perClient, perWarehouse = 0.25, 10.0

	paperPhase = 80
	fleetPhase = 240
	// fleetClusters of two hosts each hold the fleet's 100 VMs.
	fleetClusters = 8
	// cycleLength is the period of a load that rises and falls, in intervals.
	cycleLength = 96
)

var paperHost = resources.Size{CPU: 4000, Memory: 4096}

var paperMixes = scenario{"The paper's mixes", 3 * paperPhase, func(s stage) {
	s.AddShop("shop", s.shop(), sim.Phases(paperPhase, 1000*perClient, 3000*perClient, 2000*perClient))
	s.AddDatabase("orders", s.database(), sim.Phases(paperPhase, 30*perWarehouse, 5*perWarehouse, 10*perWarehouse))
	s.AddDatabase("stock", s.database(), sim.Phases(paperPhase, 10*perWarehouse, 5*perWarehouse, 20*perWarehouse))
	s.AddHost("a", paperHost, "shop-web", "orders")
	s.AddHost("b", paperHost, "shop-db", "stock")
}}

var fiftyThreads = scenario{"maxThreads 50", 2 * paperPhase, func(s stage) {
	s.AddShop("shop", s.shop(), sim.Steady(3000*perClient))
	s.Initial.Parameters["shop"][sim.MaxThreads] = 50
}}

var shortOfMemory = scenario{"Out of memory", paperPhase, func(s stage) {
	s.AddShop("shop", s.shop(), sim.Steady(2000*perClient))
	s.Initial.Parameters["shop"] = map[string]int64{sim.MaxThreads: 250, sim.SessionTimeout: 10}
	s.Initial.VMs["shop-web"] = resources.Size{CPU: 2000, Memory: 768}
}}

// fleetCluster is two hosts with five shops and, by turns, three or two databases.
var fleetCluster = scenario{"Fleet", 3 * fleetPhase, func(s stage) {
	rotated := func(by int, levels ...float64) sim.Load {
		phases := sim.Phases(fleetPhase, levels...)
		return func(interval int) float64 { return phases(interval + by*fleetPhase) }
	}
	var hosts [2][]string
	for i := range 5 {
		name := fmt.Sprint("shop", i)
		s.AddShop(name, s.shop(), rotated(i, 100, 400, 250))
		hosts[i%2], hosts[1-i%2] = append(hosts[i%2], name+"-web"), append(hosts[1-i%2], name+"-db")
	}
	for i := range 2 + int(s.Problem.Seed%2) {
		name := fmt.Sprint("orders", i)
		s.AddDatabase(name, s.database(), rotated(i, 50, 150, 100))
		hosts[1-i%2] = append(hosts[1-i%2], name)
	}
	s.AddHost("a", paperHost.Times(2), hosts[0]...)
	s.AddHost("b", paperHost.Times(2), hosts[1]...)
	s.startAt(resources.Size{CPU: 1100, Memory: 1152})
}}

// episodes are the ablation's scenarios. Each lasts a few hours.
var episodes = []scenario{
	paperMixes,
	{"Oversized", 300, func(s stage) {
		s.pair(sim.Steady(250))
		s.startAt(paperHost)
	}},
	{"Load shedding", 160, func(s stage) {
		shop := s.shop()
		shop.Backlog = 0
		s.AddShop("shop", shop, sim.Phases(paperPhase, 400, 600))
		s.Initial.Parameters["shop"][sim.MaxThreads] = 50
		s.HideOffered, s.CountFailures = true, true
	}},
	shortOfMemory,
	{"Flash crowds", 240, func(s stage) { s.pair(sim.Phases(10, 200, 200, 200, 200, 200, 200, 600, 200)) }},
	{"Costlier release", 200, func(s stage) {
		before := s.shop()
		after := before
		after.WebTime, after.WebMemory = 1.6*before.WebTime, before.WebMemory+300
		s.AddShop("shop", before, sim.Steady(300))
		s.Workloads["shop"] = sim.Workload{Model: before, Load: sim.Steady(300), Release: after, ReleaseAt: 100}
	}},
	{"Noise and gaps", 240, func(s stage) {
		s.pair(sim.Phases(paperPhase, 250, 600, 400))
		s.Noise, s.Missing, s.HideOffered = 0.2, 0.1, true
	}},
}
