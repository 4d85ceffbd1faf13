package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// serveAction serves a VM's start, stop and restart subresources.
func (k *KubeVirt) serveAction(w http.ResponseWriter, r *http.Request) {
	key := types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	// The options of all three spell dryRun alike.
	var options virtv1.RestartOptions
	var refusal error
	err := json.NewDecoder(r.Body).Decode(&options)
	if err == nil || errors.Is(err, io.EOF) {
		writer := k.self
		if len(options.DryRun) > 0 {
			writer = client.NewDryRunClient(writer)
		}
		err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			vm, vmi, err := k.read(r.Context(), key)
			if err != nil {
				return err
			}
			if refusal = request(r.PathValue("action"), vm, vmi); refusal != nil {
				return refusal
			}
			if len(vm.Status.StateChangeRequests) > 0 {
				return writer.Status().Update(r.Context(), vm)
			}
			return writer.Update(r.Context(), vm)
		})
	}
	if refusal != nil {
		err = apierrors.NewConflict(virtv1.Resource("virtualmachine"), key.Name, refusal)
	}
	if err == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	failure, known := errors.AsType[*apierrors.StatusError](err)
	if !known {
		failure = apierrors.NewInternalError(err)
	}
	status := failure.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	reply(w, int(status.Code), &status)
}

// read returns a VM and its VMI, which is nil if there is none.
func (k *KubeVirt) read(
	ctx context.Context, key types.NamespacedName,
) (*virtv1.VirtualMachine, *virtv1.VirtualMachineInstance, error) {
	vm, vmi := &virtv1.VirtualMachine{}, &virtv1.VirtualMachineInstance{}
	if err := k.self.Get(ctx, key, vm); err != nil {
		return nil, nil, err
	}
	if err := k.self.Get(ctx, key, vmi); err != nil {
		return vm, nil, client.IgnoreNotFound(err)
	}
	return vm, vmi, nil
}

// request records an action in the VM: in its run strategy where that expresses it, and otherwise in its status.
func request(action string, vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) error {
	strategy, err := vm.RunStrategy()
	if err != nil {
		return err
	}
	if len(vm.Status.StateChangeRequests) > 0 {
		return errors.New("a stop or start is already under way")
	}
	if running := vmi != nil && !vmi.IsFinal(); running == (action == "start") {
		return fmt.Errorf("cannot %s a VM that is %s", action, vm.Status.PrintableStatus)
	}
	start := virtv1.VirtualMachineStateChangeRequest{Action: virtv1.StartRequest}
	byRequest := strategy == virtv1.RunStrategyManual || strategy == virtv1.RunStrategyRerunOnFailure
	switch {
	case action == "start" && byRequest:
		vm.Status.StateChangeRequests = []virtv1.VirtualMachineStateChangeRequest{start}
	case action == "start" && strategy == virtv1.RunStrategyHalted:
		setRunning(vm, virtv1.RunStrategyAlways)
	case action == "stop" && byRequest:
		vm.Status.StateChangeRequests = []virtv1.VirtualMachineStateChangeRequest{
			{Action: virtv1.StopRequest, UID: &vmi.UID},
		}
	case action == "stop" && strategy != virtv1.RunStrategyHalted:
		setRunning(vm, virtv1.RunStrategyHalted)
	case action == "restart" && (byRequest || strategy == virtv1.RunStrategyAlways):
		vm.Status.StateChangeRequests = []virtv1.VirtualMachineStateChangeRequest{
			{Action: virtv1.StopRequest, UID: &vmi.UID},
			start,
		}
	default:
		return fmt.Errorf("run strategy %s does not support %s requests", strategy, action)
	}
	return nil
}

func setRunning(vm *virtv1.VirtualMachine, strategy virtv1.VirtualMachineRunStrategy) {
	if vm.Spec.Running != nil {
		vm.Spec.Running = new(strategy == virtv1.RunStrategyAlways)
	} else {
		vm.Spec.RunStrategy = &strategy
	}
}
