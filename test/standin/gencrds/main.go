// Command gencrds reads controller-gen's CRDs for kubevirt.io/api and writes those that the stand-in uses
// into a folder, with the scopes and subresources that KubeVirt's own installer gives them.
package main

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gencrds FOLDER < CRDS")
	}
	if err := generate(os.Stdin, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(in io.Reader, folder string) error {
	decoder := utilyaml.NewYAMLToJSONDecoder(in)
	for {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := decoder.Decode(&crd); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !complete(&crd.Spec) {
			continue
		}
		text, err := yaml.Marshal(crd)
		if err != nil {
			return err
		}
		header := "# Generated from kubevirt.io/api (Apache-2.0, the KubeVirt authors) by make generate-standin. DO NOT EDIT.\n"
		if err := os.WriteFile(
			filepath.Join(folder, crd.Name+".yaml"), append([]byte(header), text...), 0o644,
		); err != nil {
			return err
		}
	}
}

// complete adds what the Go types do not say, and reports whether the kind is used.
func complete(crd *apiextensionsv1.CustomResourceDefinitionSpec) bool {
	subresources := &apiextensionsv1.CustomResourceSubresources{
		Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
	}
	switch crd.Names.Kind {
	case "VirtualMachinePool":
		subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{
			SpecReplicasPath:   ".spec.replicas",
			StatusReplicasPath: ".status.replicas",
			LabelSelectorPath:  new(".status.labelSelector"),
		}
		crd.Versions[0].Subresources = subresources
	case "VirtualMachine", "VirtualMachineInstanceMigration", "KubeVirt":
		crd.Versions[0].Subresources = subresources
	case "VirtualMachineClusterInstancetype", "VirtualMachineClusterPreference":
		crd.Scope = apiextensionsv1.ClusterScoped
	case "VirtualMachineInstance", "VirtualMachineInstancetype", "VirtualMachinePreference":
	default:
		return false
	}
	return true
}
