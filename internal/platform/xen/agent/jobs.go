package agent

import (
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

// job is a call of xl that takes too long for a pass to wait on. Only passes touch its fields.
type job struct {
	kind v1alpha1.XenOperationKind
	// needs is what the job will take of the host.
	needs  resources.Size
	result chan error
	ended  bool
	err    error
}

// launch runs the call behind the operation that was just recorded.
func (t *task) launch(needs resources.Size, call func() error) {
	started := &job{kind: t.object.Status.Operation.Kind, needs: needs, result: make(chan error, 1)}
	if t.jobs == nil {
		t.jobs = map[types.NamespacedName]*job{}
	}
	t.jobs[protocol.Key(t.guest.grant)] = started
	go func() { started.result <- call() }()
}

// collectJobs notes which jobs have ended, and drops them once their result is in the API server.
func (a *Agent) collectJobs(objects map[types.NamespacedName]*v1alpha1.XenDomain) {
	for key, job := range a.jobs {
		select {
		case job.err = <-job.result:
			job.ended = true
		default:
		}
		object := objects[key]
		if job.ended && (object == nil || object.Status.Operation == nil || object.Status.Host != a.Host) {
			delete(a.jobs, key)
		}
	}
}

// starting is what the domains that are being created will take.
func (a *Agent) starting() resources.Size {
	var needs resources.Size
	for _, job := range a.jobs {
		if !job.ended {
			needs = needs.Plus(job.needs)
		}
	}
	return needs
}

func (a *Agent) migrating() bool {
	for _, job := range a.jobs {
		if job.kind == v1alpha1.XenMigrate {
			return true
		}
	}
	return false
}
