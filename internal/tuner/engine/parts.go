package engine

import "cotuner.io/cotuner/internal/tuner"

// Part is what is remembered of some VMs and applications. It shares their records with s.
func (s *State) Part(vms, apps []string) State {
	var part State
	part.Learning = Learning{
		Guard:     s.Learning.Guard.Part(vms, apps),
		Bands:     tuner.Pick(s.Learning.Bands, vms),
		Hybrid:    tuner.Pick(s.Learning.Hybrid, apps),
		Published: s.Learning.Published.Part(vms, apps),
	}
	part.Replicas = tuner.Pick(s.Replicas, vms)
	part.Past.VMs = tuner.Pick(s.Past.VMs, vms)
	part.Past.Apps = tuner.Pick(s.Past.Apps, apps)
	return part
}

// Add takes in what is remembered of other VMs and applications.
func (s *State) Add(part State) {
	s.Learning.Guard.Add(part.Learning.Guard)
	s.Learning.Published.Add(part.Learning.Published)
	tuner.PutAll(&s.Learning.Bands, part.Learning.Bands)
	tuner.PutAll(&s.Learning.Hybrid, part.Learning.Hybrid)
	tuner.PutAll(&s.Replicas, part.Replicas)
	tuner.PutAll(&s.Past.VMs, part.Past.VMs)
	tuner.PutAll(&s.Past.Apps, part.Past.Apps)
}
