package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/estate"
)

// assessmentPath is relative to the top of the checkout.
const assessmentPath = "bin/demo-assessment.html"

// assess takes a user's first look, at VMs that no policy covers.
func (d *demo) assess(ctx context.Context, vms []estate.VM) error {
	if err := estate.Create(ctx, d.lab.Client, vms); err != nil {
		return err
	}
	estate.Serve(ctx, d.registry, d.lab.KubeVirt, vms)
	d.progress.say("kubectl cotuner assess -A")
	table, err := d.lab.CoTuner(ctx, "assess", "-A")
	if err != nil {
		return err
	}
	fmt.Fprintf(d.progress.out, "\n%s\n", table)

	page, err := d.lab.CoTuner(ctx, "assess", "-A", "-o", "html")
	if err != nil {
		return err
	}
	root, err := controlplane.Root()
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(root, assessmentPath), []byte(page), 0o666); err != nil {
		return err
	}
	d.progress.say("Wrote the same as the page %s. Now for a shop that has an SLO", assessmentPath)
	return nil
}
