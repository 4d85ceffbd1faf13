package controllers

import (
	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

// requestStatuses has one for each request annotation that has been answered. What status once said stands while
// the request's group does not report, as it keeps the request from being carried out again if the record is lost.
func requestStatuses(cluster *policy.Cluster, reported []v1alpha1.RequestStatus) (all []v1alpha1.RequestStatus) {
	for _, request := range cluster.Requests {
		status := request.Among(reported)
		earlier := request.Among(cluster.Status.Requests)
		switch {
		case request.Invalid != nil:
			status = new(request.Status(v1alpha1.RequestRefused, "it cannot be read: "+request.Invalid.Error()))
		case status != nil:
		case request.Concerns(cluster.Spec.VMs, cluster.Apps) || earlier != nil && earlier.State.Ended():
			status = earlier
		case earlier != nil && earlier.State == v1alpha1.RequestApplying:
			status = new(request.Status(v1alpha1.RequestStopped, "its VM or application has left the policy"))
		default:
			status = new(request.Status(v1alpha1.RequestRefused, "the policy has no such VM or application"))
		}
		if status != nil {
			all = append(all, *status)
			all[len(all)-1].Message = clip(status.Message)
		}
	}
	return all
}
