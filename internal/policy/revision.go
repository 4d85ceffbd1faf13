package policy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Edits tells an edit of some entries of spec.vms from one that concerns the whole cluster. The caller stores it.
type Edits struct {
	// Generation is the last one seen. VMs and Rest are digests of its spec.vms, and of the rest of its spec.
	Generation int64  `json:"generation"`
	VMs        string `json:"vms"`
	Rest       string `json:"rest"`
	// Shared is the generation of the last edit that concerned every group.
	Shared int64 `json:"shared"`
}

// Follow takes in the cluster's present generation, and sets its SharedGeneration. An edit that leaves no trace,
// such as a suspension and its end, concerns every group.
func (e *Edits) Follow(c *Cluster) {
	if e.Generation != c.Generation {
		rest := c.Spec
		rest.VMs = nil
		now := Edits{Generation: c.Generation, VMs: digest(c.Spec.VMs), Rest: digest(rest), Shared: e.Shared}
		if now.Rest != e.Rest || now.VMs == e.VMs || c.Leaving() {
			now.Shared = c.Generation
		}
		*e = now
	}
	c.SharedGeneration = e.Shared
}

// VMRevision changes with any edit that concerns a VM.
func (c *Cluster) VMRevision(vm v1alpha1.VM) string {
	return fmt.Sprintf("%.8s/%d %s", c.UID, c.SharedGeneration, digest(vm))
}

// AppRevision changes with any edit that concerns an application.
func (c *Cluster) AppRevision(app App) string {
	return fmt.Sprintf("%.8s/%d %.8s/%d", c.UID, c.SharedGeneration, app.UID, app.Generation)
}

// Revision changes with any edit that concerns a member of the group.
func (g Group) Revision() string {
	var revisions []string
	for _, vm := range g.VMs {
		revisions = append(revisions, g.Cluster.VMRevision(vm))
	}
	for _, app := range g.Apps {
		revisions = append(revisions, g.Cluster.AppRevision(app))
	}
	return digest(revisions)
}

func digest[T Members | []string | v1alpha1.VM | []v1alpha1.VM | v1alpha1.VMClusterSpec](value T) string {
	// None of these types can fail to be encoded.
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("%.6x", sha256.Sum256(encoded))
}
