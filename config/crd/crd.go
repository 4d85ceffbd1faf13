// Package crd holds the generated schemas of the policy kinds, for checking a file with no cluster.
package crd

import _ "embed"

// The CustomResourceDefinitions, as YAML.
var (
	//go:embed bases/cotuner.io_vmclusters.yaml
	VMCluster []byte
	//go:embed bases/cotuner.io_apptunings.yaml
	AppTuning []byte
)
