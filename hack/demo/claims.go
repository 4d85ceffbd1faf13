package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// dbTier is the database's place in the shop's model.
const dbTier = 1

// continuesPast fails if config/samples is not the shop whose past Prometheus was given.
func (s snapshot) continuesPast() error {
	sizes := []resources.Size{sampleSizes[webVM], sampleSizes[dbVM]}
	if !slices.Equal(s.truth.VMs, sizes) || !maps.Equal(s.truth.Parameters, sampleSettings) {
		return fmt.Errorf("the shop has %v and %v, but its past had %v and %v",
			s.truth.VMs, s.truth.Parameters, sizes, sampleSettings)
	}
	return nil
}

// advisesSaving reports whether the database is advised smaller, with evidence.
func (s snapshot) advisesSaving() bool {
	db := s.status("db")
	return db.Evidence != "" && db.Recommended != nil && isSaving(db.Recommended)
}

func isSaving(db *v1alpha1.Size) bool {
	first := sampleSizes[dbVM]
	return db != nil && (db.CPU.MilliValue() < first.CPU || resources.Mebibytes(db.Memory) < first.Memory)
}

// keepsMemory fails if the shop has ever run out of memory, or if the database has, or is advised, less than need.
func (s snapshot) keepsMemory(need float64) error {
	if s.truth.Kills > 0 {
		return errors.New("the shop ran out of memory")
	}
	db := s.status("db")
	for _, given := range []*v1alpha1.Size{db.Current, db.Recommended} {
		if given != nil && float64(resources.Mebibytes(given.Memory)) < need {
			return fmt.Errorf("%s is too little for the database, which needs %.0fMi in its job", size(given), need)
		}
	}
	return nil
}

// checkWayBack fails unless the database can grow live to the top of its bounds.
func (d *demo) checkWayBack(ctx context.Context) error {
	var vmi virtv1.VirtualMachineInstance
	if err := d.lab.Client.Get(ctx, d.key(dbVM), &vmi); err != nil {
		return err
	}
	domain, bounds := vmi.Spec.Domain, d.last.cluster.Spec.VMs[dbTier]
	sockets, memory := int64(domain.CPU.MaxSockets), domain.Memory.MaxGuest
	if sockets < bounds.CPU.Max.Value() || memory == nil || memory.Cmp(bounds.Memory.Max) < 0 {
		return fmt.Errorf("the database can grow live only to %d CPU and %s", sockets, memory)
	}
	d.progress.say("The database has %s, and can grow back live to %d CPU, %s", d.last.vm("db"), sockets, memory)
	return nil
}
