package survey

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
)

// Snapshot lists each kind once, as far as the user may. It is then a client.Reader of what it has kept.
type Snapshot struct {
	API client.Client
	// Namespace is empty for all. Home is then tried by a user who may not even list namespaces.
	Namespace, Home string

	// Faults name the rights that were missing.
	Faults []*fault.Fault

	namespaces []string
	objects    map[place]map[string]client.Object
	denied     map[place]*fault.Fault
}

// place is a kind in a namespace, which is empty for the whole cluster.
type place struct{ kind, namespace string }

// Kind says what to list.
type Kind struct {
	// List is an empty one.
	List    client.ObjectList
	Options []client.ListOption
	// WholeCluster is for a kind that has no namespace, or is of use only from all of them.
	WholeCluster bool
	// In, if set, holds the only namespaces that are worth asking one by one.
	In []string
	// Without says what follows if the kind may not be listed.
	Without string
}

func kindOf(object runtime.Object) string {
	return strings.TrimSuffix(reflect.TypeOf(object).Elem().Name(), "List")
}

// Visit calls visit for each object of a kind, one at a time, and reports whether it was allowed to see them all.
// A kind that is not installed has no objects.
func (s *Snapshot) Visit(ctx context.Context, kind Kind, visit func(client.Object)) (all bool, err error) {
	namespace := s.Namespace
	if kind.WholeCluster {
		namespace = metav1.NamespaceAll
	}
	err = s.list(ctx, kind, namespace, visit)
	switch {
	case !apierrors.IsForbidden(err):
		return true, err
	case kind.WholeCluster || namespace != metav1.NamespaceAll:
		s.deny(kind, namespace)
		return false, nil
	}
	return s.visitEachNamespace(ctx, kind, visit)
}

func (s *Snapshot) visitEachNamespace(ctx context.Context, kind Kind, visit func(client.Object)) (bool, error) {
	const parallelism = 8
	namespaces := kind.In
	if namespaces == nil {
		if err := s.findNamespaces(ctx); err != nil {
			return false, err
		}
		namespaces = s.namespaces
	}
	var (
		lists  errgroup.Group
		mutex  sync.Mutex
		denied []string
	)
	lists.SetLimit(parallelism)
	for _, namespace := range namespaces {
		lists.Go(func() error {
			var found []client.Object
			err := s.list(ctx, kind, namespace, func(object client.Object) { found = append(found, object) })
			mutex.Lock()
			defer mutex.Unlock()
			if apierrors.IsForbidden(err) {
				denied = append(denied, namespace)
				return nil
			}
			for _, object := range found {
				visit(object)
			}
			return err
		})
	}
	if err := lists.Wait(); err != nil || len(denied) == 0 {
		return true, err
	}
	slices.Sort(denied)
	s.deny(kind, denied...)
	return false, nil
}

func (s *Snapshot) findNamespaces(ctx context.Context) error {
	if s.namespaces != nil {
		return nil
	}
	kind := Kind{
		List: &corev1.NamespaceList{}, WholeCluster: true,
		Without: "only namespace " + s.Home + " was tried, and another takes --namespace",
	}
	all, err := s.Visit(ctx, kind, func(object client.Object) { s.namespaces = append(s.namespaces, object.GetName()) })
	if !all {
		s.namespaces = []string{s.Home}
	}
	return err
}

// list asks for a page at a time, so that only what visit keeps stays in memory.
func (s *Snapshot) list(ctx context.Context, kind Kind, namespace string, visit func(client.Object)) error {
	const pageSize = 250
	for next := ""; ; {
		page := kind.List.DeepCopyObject().(client.ObjectList)
		options := []client.ListOption{client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)}
		err := s.API.List(ctx, page, append(options, kind.Options...)...)
		// Discovery lists a kind for a while after its CRD is gone.
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("listing %s objects: %w", kindOf(page), err)
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			visit(item.(client.Object))
			return nil
		})
		if next = page.GetContinue(); err != nil || next == "" {
			return err
		}
	}
}

func (s *Snapshot) deny(kind Kind, namespaces ...string) {
	const mostNamed = 5
	where := "the cluster"
	switch more := len(namespaces) - mostNamed; {
	case more > 0:
		where = fmt.Sprintf("namespaces %s and %d more", strings.Join(namespaces[:mostNamed], ", "), more)
	case len(namespaces) > 1:
		where = "namespaces " + strings.Join(namespaces, ", ")
	case namespaces[0] != metav1.NamespaceAll:
		where = "namespace " + namespaces[0]
	}
	// The error is for a type outside the scheme, which could not have been listed.
	listKind, _ := s.API.GroupVersionKindFor(kind.List)
	resource, _ := meta.UnsafeGuessKindToResource(listKind.GroupVersion().WithKind(kindOf(kind.List)))
	why := fault.New(fault.Forbidden, "you may not list %s in %s, so %s; ask for that right",
		resource.GroupResource(), where, kind.Without)
	s.Faults = append(s.Faults, why)
	if s.denied == nil {
		s.denied = map[place]*fault.Fault{}
	}
	for _, namespace := range namespaces {
		s.denied[place{kindOf(kind.List), namespace}] = why
	}
}

// Keep adds an object to those that Get and List return.
func (s *Snapshot) Keep(object client.Object) {
	at := place{kindOf(object), object.GetNamespace()}
	if s.objects == nil {
		s.objects = map[place]map[string]client.Object{}
	}
	if s.objects[at] == nil {
		s.objects[at] = map[string]client.Object{}
	}
	s.objects[at][object.GetName()] = object
}

// Kept returns the objects of a list's kind in a namespace, sorted by name. They must not be changed.
func (s *Snapshot) Kept(list client.ObjectList, namespace string) []client.Object {
	return slices.SortedFunc(maps.Values(s.objects[place{kindOf(list), namespace}]), func(a, b client.Object) int {
		return strings.Compare(a.GetName(), b.GetName())
	})
}

// Get implements client.Reader. The result shares its fields with the snapshot. An object whose kind could not be
// listed gives that fault, as it may well exist.
func (s *Snapshot) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	at := place{kindOf(into), key.Namespace}
	if why := s.denied[at]; why != nil {
		return why
	}
	object, found := s.objects[at][key.Name]
	if !found {
		return apierrors.NewNotFound(corev1.Resource(at.kind), key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
	return nil
}

// List implements client.Reader for one namespace, or for a kind that has none. It heeds no selector.
func (s *Snapshot) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	var items []runtime.Object
	for _, object := range s.Kept(into, new(client.ListOptions).ApplyOptions(options).Namespace) {
		items = append(items, object)
	}
	return meta.SetList(into, items)
}
