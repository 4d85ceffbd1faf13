package gitops

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func managedBy(fields map[string]string) *metav1.ObjectMeta {
	object := &metav1.ObjectMeta{Name: "settings"}
	for manager, key := range fields {
		object.ManagedFields = append(object.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationApply,
			FieldsV1: metav1.NewFieldsV1(`{"f:data":{".":{},"f:` + key + `":{}}}`),
		})
	}
	return object
}

func TestOnlyTheManagersOfTheTunedFieldCount(t *testing.T) {
	shared := Inspect("", "ConfigMap", managedBy(map[string]string{
		"helm": "other", "cotuner": "my.cnf", "kubectl": "my.cnf",
	}), Field{"data", "my.cnf"})
	if diff := cmp.Diff([]string{"kubectl"}, shared.Managers); diff != "" || shared.Managed("x") != nil {
		t.Errorf("%s; managed: %v", diff, shared.Managed("x"))
	}
}

func TestEachToolGetsItsOwnRule(t *testing.T) {
	for manager, want := range map[string]string{
		"kustomize-controller":    "ignore: [{paths: [/data/a~1b~0], target: {kind: ConfigMap, name: settings}}]",
		"helm-controller":         "driftDetection",
		"argocd-controller":       "RespectIgnoreDifferences=true",
		"fleetagent":              "diff.comparePatches that removes /data/a~1b~0",
		"Terraform":               "data source",
		"HashiCorp":               "ignore_changes",
		"helm3":                   "lookup",
		"helm.exe":                "lookup",
		"terraform-provider-helm": "lookup",
		"helm":                    "lookup",
	} {
		why := Inspect("", "ConfigMap", managedBy(map[string]string{manager: "a/b~"}),
			Field{"data", "a/b~"}).Managed("confirm")
		if why == nil || !strings.Contains(why.Message, want) || !strings.HasSuffix(why.Message, "confirm: true") {
			t.Errorf("%s: got %v", manager, why)
		}
	}
}
