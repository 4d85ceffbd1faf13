package fault

import "testing"

func TestANameIsSaidOnce(t *testing.T) {
	for message, want := range map[string]string{
		"batch-1: the VM is paused":          "VM batch-1: the VM is paused",
		"batch-1: batch-1: the VM is paused": "VM batch-1: the VM is paused",
		"batch-1 is restarting":              "VM batch-1: it is restarting",
		"batch-10: the VM is paused":         "VM batch-1: batch-10: the VM is paused",
		"batch-1-a is restarting":            "VM batch-1: batch-1-a is restarting",
	} {
		if got := New(Applying, "%s", message).About("VM batch-1").Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
