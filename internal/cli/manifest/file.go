package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/textfile"
)

const (
	kindCluster = "VMCluster"
	kindApp     = "AppTuning"

	maxFileBytes = 32 << 20
)

// Document is a VMCluster or an AppTuning as a file has it.
type Document struct{ *unstructured.Unstructured }

func (d Document) String() string { return d.GetKind() + " " + d.GetName() }

// Read returns the VMClusters and AppTunings in YAML or JSON, and passes over other kinds.
// Those that name no namespace get the given one.
func Read(file io.Reader, namespace string) ([]Document, error) {
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return nil, err
	}
	if err := refuseRepeatedKeys(text); err != nil {
		return nil, err
	}
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	var documents []Document
	for number := 1; ; number++ {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err == nil && len(raw) > 0:
			documents, err = appendPolicies(documents, raw, namespace)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func appendPolicies(documents []Document, raw []byte, namespace string) ([]Document, error) {
	object := new(unstructured.Unstructured)
	if utiljson.Unmarshal(raw, &object.Object) != nil || object.Object != nil && object.GetKind() == "" {
		return nil, errors.New("it is not a Kubernetes object; it needs apiVersion and kind")
	}
	add := func(item runtime.Object) error {
		document := Document{item.(*unstructured.Unstructured)}
		kind, version := document.GetKind(), document.GetAPIVersion()
		switch isPolicy := kind == kindCluster || kind == kindApp; {
		case isPolicy && document.GetName() == "":
			return fmt.Errorf("the %s has no name; give it metadata.name, as a string", kind)
		case isPolicy && version == v1alpha1.GroupVersion.String():
			document.SetNamespace(cmp.Or(document.GetNamespace(), namespace))
			documents = append(documents, document)
		// VictoriaMetrics has a VMCluster too.
		case isPolicy && !strings.Contains(version, "victoriametrics"),
			strings.HasPrefix(version, v1alpha1.GroupVersion.Group) && kind != "XenHost" && kind != "XenDomain":
			return fmt.Errorf("there is no kind %s in %q; write apiVersion: %s and kind: %s or %s",
				kind, version, v1alpha1.GroupVersion, kindCluster, kindApp)
		}
		return nil
	}
	var err error
	if object.IsList() {
		err = object.EachListItem(add)
	} else {
		err = add(object)
	}
	return documents, err
}

// Admitter validates a document and fills in its defaults. It answers one that is not valid with a *Rejection.
type Admitter func(context.Context, Document) error

// Rejection is why the API server does not accept an object.
type Rejection struct {
	Document Document
	// Causes each name a field and what is wrong with it.
	Causes []string
}

func (r *Rejection) Error() string {
	return fmt.Sprintf("%s is not valid:\n  %s", r.Document, strings.Join(r.Causes, "\n  "))
}

// Admit returns the documents that are valid as objects, and why the others are not.
func Admit(
	ctx context.Context, documents []Document, admit Admitter,
) (objects Objects, rejections []*Rejection, err error) {
	seen := map[string]bool{}
	for _, document := range documents {
		identity := document.GetNamespace() + "/" + document.String()
		err = &Rejection{document, []string{"metadata.name: two objects have this name; keep one, or rename the other"}}
		if !seen[identity] {
			seen[identity], err = true, admit(ctx, document)
		}
		if rejection, rejected := errors.AsType[*Rejection](err); rejected {
			rejections = append(rejections, rejection)
			continue
		}
		if err == nil {
			err = objects.add(document)
		}
		if err != nil {
			return Objects{}, nil, fmt.Errorf("%s: %w", document, err)
		}
	}
	return objects, rejections, nil
}

func (o *Objects) add(document Document) error {
	if document.GetKind() == kindCluster {
		o.Clusters = append(o.Clusters, v1alpha1.VMCluster{})
		return runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object, &o.Clusters[len(o.Clusters)-1])
	}
	o.Apps = append(o.Apps, v1alpha1.AppTuning{})
	return runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object, &o.Apps[len(o.Apps)-1])
}
