package application

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list

const hostNotAllowed fault.Reason = "HostNotAllowed"

// host chooses where a live route connects. given is the route's own host, which may be empty.
func (s *Session) host(ctx context.Context, given string, machine platform.Machine) (string, *fault.Fault) {
	switch {
	case s.Tenant == nil && given == "" && machine.Address == "":
		return "", fault.New(fault.ServerUnreachable, "%s reports no address; set the live route's host", machine.Name)
	case s.Tenant == nil:
		return cmp.Or(given, machine.Address), nil
	case given != "" && given != machine.Address:
		return "", fault.New(hostNotAllowed,
			"with tenancy on, a live route reaches only its own VM; remove host %s, "+
				"and put the name in its certificate in tls.serverName", given)
	case machine.Address == "":
		return "", fault.New(fault.ServerUnreachable,
			"%s reports no address; run the guest agent in it, or on Xen have the address put in its grant",
			machine.Name)
	case machine.AddressGranted:
		return machine.Address, nil
	}
	return machine.Address, s.checkReported(ctx, machine)
}

// checkReported refuses an address that only the guest vouches for, as a guest can report any.
func (s *Session) checkReported(ctx context.Context, machine platform.Machine) *fault.Fault {
	address, err := netip.ParseAddr(machine.Address)
	if err == nil && s.Tenant.Owns(address) || s.podAddresses[machine.Address] {
		return nil
	}
	var pods corev1.PodList
	running := client.MatchingFields{"status.phase": string(corev1.PodRunning), "status.podIP": machine.Address}
	if err := s.Client.List(ctx, &pods, client.InNamespace(s.Namespace), running); err != nil {
		return fault.From(err, fault.ServerUnreachable).About(machine.Name)
	}
	runsMachine := func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		return owner != nil && string(owner.UID) == machine.Boot && !pod.Spec.HostNetwork
	}
	if !slices.ContainsFunc(pods.Items, runsMachine) {
		return fault.New(hostNotAllowed,
			"%s reports the address %s, which is not its pod's; "+
				"ask the administrator to add that network to the chart's tenancy.networks.%s",
			machine.Name, machine.Address, s.Namespace)
	}
	if s.podAddresses == nil {
		s.podAddresses = map[string]bool{}
	}
	s.podAddresses[machine.Address] = true
	return nil
}
