package request

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

// Sent is a request that is an annotation of its VMCluster.
type Sent struct {
	policy.Request

	cluster client.ObjectKey
}

// Send adds the request's annotation, and removes those of requests that ended and are over a day old.
func (d *Draft) Send(ctx context.Context, api client.Client) (Sent, error) {
	sent := Sent{
		Request: policy.Request{Request: d.Request, ID: strings.ToLower(string(d.Action)) + "-" + rand.String(5)},
		cluster: client.ObjectKeyFromObject(d.cluster.VMCluster),
	}
	text, err := json.Marshal(d.Request)
	if err != nil {
		return sent, err
	}
	object := new(v1alpha1.VMCluster)
	if err := api.Get(ctx, sent.cluster, object); err != nil {
		return sent, err
	}
	patch, requests := client.MergeFrom(object.DeepCopy()), policy.Requests(object)
	kept := 0
	for _, old := range requests {
		status := old.Among(object.Status.Requests)
		crowded := len(requests) == policy.MostRequests
		if status != nil && status.State.Ended() && (crowded || d.Time.Sub(old.Time.Time) > 24*time.Hour) {
			delete(object.Annotations, v1alpha1.RequestPrefix+old.ID)
		} else {
			kept++
		}
	}
	if kept == policy.MostRequests {
		return sent, fmt.Errorf("VMCluster %s has %d open requests; wait for one to end", object.Name, kept)
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.RequestPrefix+sent.ID, string(text))
	return sent, api.Patch(ctx, object, patch)
}

// Follow prints each new status of the request until the operator has answered, or with toEnd until it has ended.
// Any end but Done is an error.
func (s Sent) Follow(ctx context.Context, api client.Reader, out io.Writer, toEnd bool, limit time.Duration) error {
	var last v1alpha1.RequestStatus
	err := wait.PollUntilContextTimeout(ctx, time.Second, limit, true, func(ctx context.Context) (bool, error) {
		var object v1alpha1.VMCluster
		if err := api.Get(ctx, s.cluster, &object); err != nil {
			return false, err
		}
		if _, stands := object.Annotations[v1alpha1.RequestPrefix+s.ID]; !stands {
			return false, fmt.Errorf("the annotation of request %s was removed", s.ID)
		}
		status := s.Among(object.Status.Requests)
		switch {
		case status == nil:
			return false, nil
		case status.State.Ended() && status.State != v1alpha1.RequestDone:
			return false, fmt.Errorf("%s: %s", status.State, status.Message)
		case status.State != last.State || status.Message != last.Message:
			fmt.Fprintf(out, "%s: %s\n", status.State, status.Message)
		}
		last = *status
		return !toEnd || status.State.Ended(), nil
	})
	switch {
	case !wait.Interrupted(err):
		return err
	case last.State == "":
		return fmt.Errorf("the operator has not answered request %s; see that it runs, "+
			"and that the VMCluster is Ready. The request lapses in an hour", s.ID)
	}
	return fmt.Errorf("request %s has not ended, and goes on; explain shows it", s.ID)
}
