// Package controlplane runs a real etcd, kube-apiserver and Prometheus on loopback, for tests and labs.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Root returns the top folder of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools.sh")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("run this from inside a CoTuner checkout")
}

// Tool returns the path of a program that hack/tools.sh has fetched.
func Tool(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "tools", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing; run make tools: %w", name, err)
	}
	return path, nil
}

// New returns a control plane that is ready to Start, with the CRDs in the given folders of the checkout.
func New(crdFolders ...string) (*envtest.Environment, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	etcd, etcdErr := Tool("etcd")
	apiServer, apiServerErr := Tool("kube-apiserver")
	kubectl, kubectlErr := Tool("kubectl")
	if err := errors.Join(etcdErr, apiServerErr, kubectlErr); err != nil {
		return nil, err
	}
	env := &envtest.Environment{
		// Never the developer's own cluster, whatever the environment says.
		UseExistingCluster:       new(false),
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: 2 * time.Minute},
		ControlPlane: envtest.ControlPlane{
			Etcd:        &envtest.Etcd{Path: etcd},
			APIServer:   &envtest.APIServer{Path: apiServer},
			KubectlPath: kubectl,
		},
	}
	// As on OpenShift: changing an object's owners takes the right to delete it.
	env.ControlPlane.APIServer.Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	for _, folder := range crdFolders {
		env.CRDDirectoryPaths = append(env.CRDDirectoryPaths, filepath.Join(root, folder))
	}
	return env, nil
}

// FreeAddress returns a loopback host:port that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
