package standin

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"cotuner.io/cotuner/internal/resources"
)

const (
	subresourceAPI = virtv1.SubresourceGroupName + "/v1"
	serviceName    = "virt-api"
)

// serve plays virt-api on loopback. The API server authorises requests and passes them on.
func (k *KubeVirt) serve() *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("POST /admit", &admission.Webhook{Handler: admission.HandlerFunc(k.admit)})
	mux.HandleFunc("PUT /apis/"+subresourceAPI+"/namespaces/{namespace}/virtualmachines/{name}/{action}", k.serveAction)
	mux.HandleFunc("GET /apis/"+subresourceAPI, func(w http.ResponseWriter, _ *http.Request) {
		list := &metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: subresourceAPI,
		}
		for _, action := range []string{"start", "stop", "restart"} {
			list.APIResources = append(list.APIResources,
				metav1.APIResource{Name: "virtualmachines/" + action, Namespaced: true})
		}
		reply(w, http.StatusOK, list)
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	return server
}

func reply(w http.ResponseWriter, code int, body runtime.Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	// An error means that the caller has gone.
	_ = json.NewEncoder(w).Encode(body)
}

// registrations point the API server at the stand-in's webhook and subresources.
func (k *KubeVirt) registrations() []client.Object {
	address := k.server.Listener.Addr().(*net.TCPAddr)
	service := &corev1.Service{
		ObjectMeta: objectMeta(Installation.Namespace, serviceName),
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: address.IP.String()},
	}
	apiService := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1",
		"kind":       "APIService",
		"metadata":   map[string]any{"name": "v1." + virtv1.SubresourceGroupName},
		"spec": map[string]any{
			"group":                virtv1.SubresourceGroupName,
			"version":              "v1",
			"groupPriorityMinimum": int64(1000),
			"versionPriority":      int64(15),
			"service": map[string]any{
				"namespace": service.Namespace,
				"name":      service.Name,
				"port":      int64(address.Port),
			},
			"insecureSkipTLSVerify": true,
		},
	}}
	webhook := &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: objectMeta("", serviceName),
		Webhooks: []admissionregistrationv1.MutatingWebhook{
			{
				Name: "standin.kubevirt.io",
				ClientConfig: admissionregistrationv1.WebhookClientConfig{
					URL:      new(k.server.URL + "/admit"),
					CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: k.server.Certificate().Raw}),
				},
				Rules: []admissionregistrationv1.RuleWithOperations{
					{
						Operations: []admissionregistrationv1.OperationType{
							admissionregistrationv1.Create,
							admissionregistrationv1.Update,
						},
						Rule: admissionregistrationv1.Rule{
							APIGroups:   []string{virtv1.GroupVersion.Group},
							APIVersions: []string{virtv1.GroupVersion.Version},
							Resources: []string{
								"virtualmachines",
								"virtualmachineinstances",
								"virtualmachineinstancemigrations",
							},
						},
					},
				},
				MatchConditions: []admissionregistrationv1.MatchCondition{
					{Name: "others", Expression: fmt.Sprintf("request.userInfo.username != %q", controllerUser)},
				},
				SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
				TimeoutSeconds:          new(int32(30)),
				AdmissionReviewVersions: []string{"v1"},
			},
		},
	}
	return []client.Object{service, apiService, webhook}
}

// register returns once the API server uses both the webhook and the subresources.
func (k *KubeVirt) register(ctx context.Context, config *rest.Config) error {
	for _, object := range k.registrations() {
		if err := k.self.Create(ctx, object); err != nil {
			return err
		}
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	invalid := NewVM(Installation.Namespace, "probe", resources.Size{CPU: 2000, Memory: 1024})
	invalid.Spec.Template.Spec.Domain.CPU.MaxSockets = 1
	var last error
	err = wait.PollUntilContextTimeout(
		ctx,
		100*time.Millisecond,
		3*time.Minute,
		true,
		func(ctx context.Context) (bool, error) {
			// Helm, for one, gives up while any group is listed but not yet discovered.
			_, _, allErr := apis.ServerGroupsAndResources()
			_, ownErr := apis.ServerResourcesForGroupVersion(subresourceAPI)
			if last = errors.Join(allErr, ownErr); last == nil {
				last = k.Client.Create(ctx, invalid.DeepCopy(), client.DryRunAll)
			}
			return apierrors.IsInvalid(last), nil
		},
	)
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

func (k *KubeVirt) unregister(ctx context.Context) error {
	var err error
	for _, object := range k.registrations() {
		err = errors.Join(err, client.IgnoreNotFound(k.self.Delete(ctx, object)))
	}
	return err
}
