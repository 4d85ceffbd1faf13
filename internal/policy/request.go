package policy

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
)

const (
	// RequestPickup is how long after its time a request may first be seen. One that comes back later, as from
	// a backup or from Git, is not carried out again.
	RequestPickup = time.Hour
	// RequestLife leaves time for a weekly restart window.
	RequestLife = 8 * 24 * time.Hour
	// MostRequests is how many are read, the newest.
	MostRequests = 128
)

// Request is one request annotation.
type Request struct {
	v1alpha1.Request

	ID string
	// Invalid says why it cannot be read.
	Invalid error
}

// Requests reads those of a VMCluster, oldest first.
func Requests(object *v1alpha1.VMCluster) (requests []Request) {
	for key, text := range object.Annotations {
		if id, found := strings.CutPrefix(key, v1alpha1.RequestPrefix); found {
			request, err := parseRequest(text)
			requests = append(requests, Request{Request: request, ID: id, Invalid: err})
		}
	}
	slices.SortFunc(requests, func(a, b Request) int {
		return cmp.Or(a.Time.Compare(b.Time.Time), cmp.Compare(a.ID, b.ID))
	})
	return requests[max(len(requests)-MostRequests, 0):]
}

func parseRequest(text string) (v1alpha1.Request, error) {
	var request, none v1alpha1.Request
	if err := yaml.UnmarshalStrict([]byte(text), &request); err != nil {
		return none, err
	}
	switch {
	case request.Action != v1alpha1.RequestApprove && request.Action != v1alpha1.RequestRevert:
		return none, errors.New("action must be Approve or Revert")
	case request.Time.IsZero():
		return none, errors.New("time must be the present, written as in 2030-03-04T12:00:00Z")
	case (request.VM == "") == (request.App == ""):
		return none, errors.New("set exactly one of vm and app")
	case (request.Action == v1alpha1.RequestApprove) != (len(request.Changes) > 0):
		return none, errors.New("an approval lists its changes, and a revert has none")
	}
	// Status keeps whole seconds, and a request is known by its ID and its time.
	request.Time = request.Time.Rfc3339Copy()
	return request, nil
}

// Status is the request in some state.
func (r Request) Status(state v1alpha1.RequestState, message string) v1alpha1.RequestStatus {
	return v1alpha1.RequestStatus{
		ID: r.ID, Action: r.Action, Time: r.Time, VM: r.VM, App: r.App, State: state, Message: message,
	}
}

// Is reports whether a status is about this request.
func (r Request) Is(status v1alpha1.RequestStatus) bool {
	return r.ID == status.ID && r.Time.Equal(&status.Time)
}

// Among returns the status that is about this request, or nil.
func (r Request) Among(statuses []v1alpha1.RequestStatus) *v1alpha1.RequestStatus {
	if i := slices.IndexFunc(statuses, r.Is); i >= 0 {
		return &statuses[i]
	}
	return nil
}

// Concerns reports whether the request is valid, and names one of some VMs or applications.
func (r Request) Concerns(vms []v1alpha1.VM, apps []App) bool {
	return slices.ContainsFunc(vms, func(vm v1alpha1.VM) bool { return vm.Name == r.VM }) ||
		slices.ContainsFunc(apps, func(app App) bool { return app.Name == r.App })
}

// Requests are those that name a member of the group, oldest first.
func (g Group) Requests() (requests []Request) {
	for _, request := range g.Cluster.Requests {
		if request.Concerns(g.VMs, g.Apps) {
			requests = append(requests, request)
		}
	}
	return requests
}
