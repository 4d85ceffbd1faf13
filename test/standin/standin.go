// Package standin plays KubeVirt v1.6 or v1.9 against a real API server, for tests and labs. It stands in for
// virt-controller, virt-api, virt-handler, the scheduler and the quota controller. No guest runs:
// Hooks let a lab supply one.
package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"cotuner.io/cotuner/internal/resources"
)

// CRDs is the folder of KubeVirt's CRDs, for controlplane.New.
const CRDs = "test/standin/crds"

// Installation names the KubeVirt resource. It starts with live updates and live migration enabled.
var Installation = types.NamespacedName{Namespace: "kubevirt", Name: "kubevirt"}

const (
	// controllerUser is whom the stand-in acts as, so that its webhook can tell it from everyone else.
	controllerUser = "system:serviceaccount:kubevirt:kubevirt-controller"
	// poll is how often the stand-in looks again at what it cannot do yet.
	poll = 250 * time.Millisecond
	// workers bounds the hooks that can block at once.
	workers = 32
)

// Options configure the stand-in. The zero value works.
type Options struct {
	// Nodes is how many nodes, named node-0 and up, are created. It defaults to 3.
	Nodes int
	// NodeSize defaults to 256 cores and 1Ti.
	NodeSize resources.Size
	Delays   Delays
	Hooks    Hooks
	// Version defaults to V16, which forgives less.
	Version Version
	// Log receives errors, those of hooks included.
	Log logr.Logger
}

// Delays are how long things take, on top of the API calls and hooks.
type Delays struct {
	// Boot passes between the scheduling of a VMI and its Boot hook.
	Boot time.Duration
	// Notice passes between a hotplug condition and the migration that serves it.
	Notice time.Duration
	// Migration is spent in the phase Running.
	Migration time.Duration
	// Guest passes between a migration and the guest's taking its new memory.
	Guest time.Duration
	// Retry follows a failed boot or migration, and doubles for migrations. It defaults to a second.
	Retry time.Duration
	// Unschedulable is how long a migration waits for a node. It defaults to five minutes.
	Unschedulable time.Duration
}

// KubeVirt is a running stand-in.
type KubeVirt struct {
	// Client is uncached, may do anything, and knows the built-in kinds and KubeVirt's.
	Client client.Client

	options Options
	// self is the client of the stand-in's own controllers.
	self    client.Client
	server  *httptest.Server
	cancel  context.CancelFunc
	stopped chan error

	// mutex guards the version and the maps below.
	mutex   sync.Mutex
	version Version
	guests  map[types.NamespacedName]Guest
	faults  map[types.NamespacedName]Fault
	runs    map[types.NamespacedName]*run
	// sources holds the source node of each running migration, by VM.
	sources map[types.NamespacedName]string

	// scheduling guards launchers, and makes choosing a node and taking its room one step.
	scheduling sync.Mutex
	launchers  map[types.NamespacedName]*corev1.Pod
}

// AddToScheme adds the built-in kinds and KubeVirt's.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(clientgoscheme.AddToScheme(scheme), virtv1.AddToScheme(scheme),
		poolv1.AddToScheme(scheme), instancetypev1.AddToScheme(scheme))
}

// Start installs the stand-in on an API server that has the CRDs and runs on this machine.
// It returns once VMs can be created, and runs until Stop.
func Start(ctx context.Context, config *rest.Config, options Options) (*KubeVirt, error) {
	options.Nodes = cmp.Or(options.Nodes, 3)
	options.NodeSize = cmp.Or(options.NodeSize, resources.Size{CPU: 256_000, Memory: 1 << 20})
	options.Delays.Retry = cmp.Or(options.Delays.Retry, time.Second)
	options.Delays.Unschedulable = cmp.Or(options.Delays.Unschedulable, 5*time.Minute)
	k := &KubeVirt{
		options:   options,
		version:   V16,
		stopped:   make(chan error, 1),
		guests:    map[types.NamespacedName]Guest{},
		faults:    map[types.NamespacedName]Fault{},
		runs:      map[types.NamespacedName]*run{},
		sources:   map[types.NamespacedName]string{},
		launchers: map[types.NamespacedName]*corev1.Pod{},
	}
	controllers, err := k.connect(config)
	if err != nil {
		return nil, fmt.Errorf("connecting the KubeVirt stand-in: %w", err)
	}
	k.server = k.serve()
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	k.cancel = cancel
	go func() { k.stopped <- controllers.Start(running) }()
	if err := k.install(ctx, config); err != nil {
		return nil, errors.Join(fmt.Errorf("installing the KubeVirt stand-in: %w", err), k.Stop())
	}
	return k, nil
}

// Stop ends the stand-in, and calls the Stop hook of every guest that still runs.
// Call it before stopping the API server.
func (k *KubeVirt) Stop() error {
	k.cancel()
	err := <-k.stopped
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for _, guest := range k.Guests() {
		err = errors.Join(err, k.stopGuest(ctx, guest.NamespacedName))
	}
	err = errors.Join(err, k.unregister(ctx))
	k.server.Close()
	return err
}

func (k *KubeVirt) connect(config *rest.Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	var err error
	if k.Client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	config.Impersonate = rest.ImpersonationConfig{UserName: controllerUser, Groups: []string{"system:masters"}}
	// Watches only wake the controllers. Every read is fresh, which spares them from reasoning about stale caches.
	if k.self, err = client.New(config, client.Options{Scheme: scheme, FieldOwner: "virt-controller"}); err != nil {
		return nil, err
	}
	log := k.options.Log
	if log.GetSink() == nil {
		log = logr.FromSlogHandler(slog.DiscardHandler)
	}
	controllers, err := manager.New(config, manager.Options{
		Scheme:     scheme,
		Logger:     log,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: workers},
	})
	if err != nil {
		return nil, err
	}
	return controllers, errors.Join(
		builder.ControllerManagedBy(controllers).Named("standin-vm").
			For(&virtv1.VirtualMachine{}, builder.OnlyMetadata).
			WatchesMetadata(&virtv1.VirtualMachineInstance{}, &handler.EnqueueRequestForObject{}).
			WatchesMetadata(&virtv1.VirtualMachineInstanceMigration{}, handler.EnqueueRequestsFromMapFunc(migratedVM)).
			WithEventFilter(predicate.NewPredicateFuncs(isLive)).
			Complete(retrying(k.reconcileVM)),
		builder.ControllerManagedBy(controllers).Named("standin-pool").
			For(&poolv1.VirtualMachinePool{}, builder.OnlyMetadata).
			Owns(&virtv1.VirtualMachine{}, builder.OnlyMetadata).
			Complete(retrying(k.reconcilePool)),
		builder.ControllerManagedBy(controllers).Named("standin-quota").
			For(&corev1.ResourceQuota{}, builder.OnlyMetadata).
			Complete(retrying(k.reconcileQuota)),
	)
}

// retrying adapts a step that returns how soon to run again, and keeps lost races out of the log.
func retrying(step func(context.Context, types.NamespacedName) (time.Duration, error)) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		again, err := step(ctx, request.NamespacedName)
		if apierrors.IsConflict(err) || errors.Is(err, context.Canceled) {
			return reconcile.Result{RequeueAfter: time.Millisecond}, nil
		}
		if err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: again}, nil
	}
}

func migratedVM(_ context.Context, migration client.Object) []reconcile.Request {
	name := migration.GetLabels()[virtv1.MigrationSelectorLabel]
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: migration.GetNamespace(), Name: name}}}
}

func (k *KubeVirt) install(ctx context.Context, config *rest.Config) error {
	installation := &virtv1.KubeVirt{ObjectMeta: objectMeta(Installation.Namespace, Installation.Name)}
	installation.Spec.Configuration.VMRolloutStrategy = new(virtv1.VMRolloutStrategyLiveUpdate)
	installation.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods = []virtv1.WorkloadUpdateMethod{
		virtv1.WorkloadUpdateMethodLiveMigrate,
	}
	objects := []client.Object{&corev1.Namespace{ObjectMeta: objectMeta("", Installation.Namespace)}, installation}
	for _, object := range objects {
		if err := k.self.Create(ctx, object); err != nil {
			return err
		}
	}
	if err := k.Play(ctx, cmp.Or(k.options.Version, V16)); err != nil {
		return err
	}
	for i := range k.options.Nodes {
		if err := k.AddNode(ctx, fmt.Sprintf("node-%d", i), k.options.NodeSize, nil); err != nil {
			return err
		}
	}
	return k.register(ctx, config)
}

func objectMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}
