package policy

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
)

// revisions has those of the VMs, the applications and the groups, by name.
func revisions(edits *Edits, c *Cluster) map[string]string {
	edits.Follow(c)
	all := map[string]string{}
	for _, group := range c.Groups() {
		all["group "+group.VMs[0].Name] = group.Revision()
		for _, vm := range group.VMs {
			all["vm "+vm.Name] = c.VMRevision(vm)
		}
		for _, app := range group.Apps {
			all["app "+app.Name] = c.AppRevision(app)
		}
	}
	return all
}

func TestAnEditConcernsOnlyWhatItTouches(t *testing.T) {
	everyone := []string{"app a", "app b", "group 0", "group 1", "vm 0", "vm 1"}
	editVM := func(c *Cluster) {
		c.Generation++
		c.Spec.VMs[1].Replicas = new(v1alpha1.Replicas)
	}
	for name, c := range map[string]struct {
		edit func(*Cluster)
		want []string
	}{
		"none":                   {func(*Cluster) {}, nil},
		"a VM":                   {editVM, []string{"group 1", "vm 1"}},
		"an AppTuning":           {func(c *Cluster) { c.Apps[0].Generation++ }, []string{"app a", "group 0"}},
		"an AppTuning made anew": {func(c *Cluster) { c.Apps[1].UID = "other" }, []string{"app b", "group 1"}},
		"another VM":             {func(c *Cluster) { c.Generation, c.Spec.VMs = 2, clusterOf(t, 3).Spec.VMs }, nil},
		"one that left no trace": {func(c *Cluster) { c.Generation += 2 }, everyone},
		"a VM and the mode": {func(c *Cluster) {
			editVM(c)
			c.Spec.Mode = v1alpha1.ModeAuto
		}, everyone},
		"a VM and a deletion": {func(c *Cluster) {
			editVM(c)
			c.DeletionTimestamp = new(metav1.Now())
		}, everyone},
	} {
		var edits Edits
		cluster := resolve(t, clusterOf(t, 2), appOn(t, "a", "0", 0), appOn(t, "b", "1", 0))
		before := revisions(&edits, cluster)
		c.edit(cluster)
		// Each reconcile resolves the policy anew, and must come to the same result.
		for range 2 {
			cluster.SharedGeneration = cluster.Generation
			after := revisions(&edits, cluster)
			got := slices.DeleteFunc(slices.Clone(everyone), func(key string) bool { return before[key] == after[key] })
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: it concerns %q, want %q", name, got, c.want)
			}
		}
	}
}
