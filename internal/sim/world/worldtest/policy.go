// Package worldtest reads the policies that tests and benchmarks give to a world.
package worldtest

import (
	"bytes"
	"context"
	"fmt"

	"cotuner.io/cotuner/internal/cli/manifest"
)

// Policy reads one VMCluster and its AppTunings, and gives them the API server's defaults.
func Policy(ctx context.Context, yaml []byte) (manifest.Policy, error) {
	documents, err := manifest.Read(bytes.NewReader(yaml), "default")
	if err != nil {
		return manifest.Policy{}, err
	}
	objects, rejections, err := manifest.Admit(ctx, documents, manifest.Offline)
	switch policies := objects.Policies(); {
	case err != nil:
		return manifest.Policy{}, err
	case len(rejections) > 0:
		return manifest.Policy{}, rejections[0]
	case len(policies) != 1:
		return manifest.Policy{}, fmt.Errorf("there are %d policies; give one", len(policies))
	default:
		return policies[0], nil
	}
}
