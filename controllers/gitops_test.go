package controllers_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// run runs the real helm or kubectl in the shop's namespace.
func (s *shop) run(stdin, tool string, args ...string) string {
	s.t.Helper()
	program, err := controlplane.Tool(tool)
	s.must(err)
	home := s.t.TempDir()
	s.must(os.WriteFile(filepath.Join(home, "kubeconfig"), kubeconfig, 0o600))
	command := exec.CommandContext(s.t.Context(), program, append(args, "--namespace", s.namespace)...)
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"KUBECONFIG=" + filepath.Join(home, "kubeconfig"),
	}
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %v: %v\n%s", tool, args, err, output)
	}
	return string(output)
}

// declaredShop takes web and the settings from install, and has the policy in mode Auto.
func declaredShop(t *testing.T, install func(*shop)) *shop {
	t.Helper()
	s := newNamespace(t)
	install(s)
	s.create(standin.NewVM(s.namespace, "db", resources.Size{CPU: 4000, Memory: 4096}))
	s.serve("web", "db")
	s.cluster.Spec.Mode, s.cluster.Spec.VMs[1].CPU, s.cluster.Spec.VMs[1].Memory = v1alpha1.ModeAuto, nil, nil
	s.create(&s.cluster, &s.app)
	return s
}

func TestHelmKeepsItsFieldsUntilTheUserConfirms(t *testing.T) {
	upgrade := func(s *shop, args ...string) {
		s.run("", "helm", append([]string{"upgrade", "--install", "shop", "../examples/helm"}, args...)...)
	}
	s := declaredShop(t, func(s *shop) { upgrade(s) })
	declared := s.targets()
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionTunable, "ManagedByGitOps",
		"/spec/template/spec/domain/cpu/sockets")
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionTunable, "ManagedByGitOps", "/data/tuned.properties")
	s.await("advice", func() bool {
		web := s.cluster.Status.VMs[0]
		return web.Recommended != nil && web.Recommended.Memory.Cmp(web.Current.Memory) > 0
	})
	s.awaitIntervals(2)
	if now := s.targets(); now != declared {
		t.Fatalf("the targets went from %q to %q", declared, now)
	}

	s.patchJSON(&s.cluster, `[{"op": "add", "path": "/spec/vms/0/ignoredByGitOps", "value": true}]`)
	s.patchJSON(&s.app, `[{"op": "add", "path": "/spec/parameters/0/configMap/ignoredByGitOps", "value": true}]`)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionSLOMet, "Met", "")

	s.patch(&s.cluster, `{"spec": {"interval": "1h"}}`)
	s.awaitIntervals(0)
	s.await("the last change to land", func() bool { return len(s.record().Operations) == 0 })
	tuned := s.targets()
	upgrade(s)
	if now := s.targets(); now != tuned {
		t.Errorf("an upgrade with lookup took the targets from %q to %q", tuned, now)
	}

	// The hour-long interval shows that a revert is noticed at once.
	upgrade(s, "--set", "keepTuned=false", "--force-conflicts")
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionTunable, "ChangedByOthers", `"helm"`)
}

func TestAnAdoptedVMIsLeftToArgoCD(t *testing.T) {
	s := declaredShop(t, func(s *shop) {
		manifests := s.run("", "helm", "template", "../examples/helm")
		s.run(manifests, "kubectl", "create", "--field-manager=importer", "--filename=-")
		s.run(manifests, "kubectl", "apply", "--field-manager=argocd-controller", "--filename=-")
	})
	declared := s.targets()
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionTunable, "ManagedByGitOps",
		"Argo CD manages VirtualMachine web")
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionTunable, "ManagedByGitOps",
		"Argo CD manages ConfigMap settings")
	s.awaitIntervals(3)
	if now := s.targets(); now != declared {
		t.Errorf("the targets went from %q to %q", declared, now)
	}
}

func TestAnApplyLoopIsNotFought(t *testing.T) {
	var manifests string
	apply := func(s *shop) {
		s.run(manifests, "kubectl", "apply", "--server-side", "--force-conflicts", "--field-manager=deploy-loop",
			"--filename=-")
	}
	s := declaredShop(t, func(s *shop) {
		manifests = s.run("", "helm", "template", "../examples/helm")
		apply(s)
	})
	// A VM that is reverted first would have no memory for the parameter, which would then never be written.
	s.await("a tuned value", func() bool { return s.settings() != "maxThreads=50\n" })
	apply(s)
	reverted := s.vm("web").Generation
	s.await("the loop to be named", func() bool {
		apply(s)
		parameters := s.app.Status.Parameters
		return len(parameters) > 0 &&
			strings.Contains(parameters[0].Message, `"deploy-loop" changed ConfigMap settings`)
	})

	// Each target may be tried once, and lost once.
	for until := s.cluster.Status.Intervals + 6; s.cluster.Status.Intervals < until; {
		apply(s)
		s.awaitIntervals(1)
		if settings := s.settings(); settings != "maxThreads=50\n" {
			t.Fatalf("the settings were written again: %q", settings)
		}
	}
	if generation := s.vm("web").Generation; generation > reverted+2 {
		t.Errorf("web was changed %d more times", generation-reverted)
	}
}
