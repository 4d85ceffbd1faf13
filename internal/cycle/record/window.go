package record

import "time"

// Window is an interval that is being measured.
type Window struct {
	Start time.Time `json:"start"`
	// Latest is when it is looked at even if changes that land keep starting it anew.
	Latest time.Time `json:"latest,omitzero"`
	// VMs and Apps hold the verified configuration at the start. A sample counts if the end has the same.
	VMs  map[string]string `json:"vms,omitempty"`
	Apps map[string]string `json:"apps,omitempty"`
	// Boots and Hosts hold those of each VM's machines at the start, and Sizes a checksum of their sizes.
	Boots map[string]string `json:"boots,omitempty"`
	Sizes map[string]string `json:"sizes,omitempty"`
	Hosts map[string]string `json:"hosts,omitempty"`
	// Spoilt means that a change has landed since the start, so the window is to begin anew.
	Spoilt bool `json:"spoilt,omitempty"`
}

// Trial lasts from a change of an application until the tuner has judged it. Only then do silence and
// crashes count as harm, so a trial that is dropped is an undo that is lost.
type Trial struct {
	// AfterRestart is set if the change restarted a machine, and Warm once an interval has passed since.
	AfterRestart bool `json:"afterRestart,omitempty"`
	Warm         bool `json:"warm,omitempty"`
}
