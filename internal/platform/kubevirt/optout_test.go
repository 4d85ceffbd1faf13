package kubevirt

import (
	"testing"

	"cotuner.io/cotuner/internal/platform"
)

func TestAPoolOptsOutForItsMembers(t *testing.T) {
	s := newScaledPool(t, 1, `{"metadata":{"labels":{"cotuner.io/opt-out":"restarts"}}}`)
	s.base.eventually("the member has opted out", func() bool {
		machines, err := shared.Inspect(t.Context(), s.Namespace, s.VM)
		return err == nil && len(machines) == 1 && machines[0].OptOut == platform.NoRestarts
	})
}
