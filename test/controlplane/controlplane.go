// Package controlplane runs a real etcd, kube-apiserver and Prometheus on loopback, for tests and labs.
package controlplane

import (
	"errors"
	"fmt"
	"net/url"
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
	if err := reservePorts(&env.ControlPlane); err != nil {
		return nil, err
	}
	// As on OpenShift: changing an object's owners takes the right to delete it.
	env.ControlPlane.APIServer.Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	for _, folder := range crdFolders {
		env.CRDDirectoryPaths = append(env.CRDDirectoryPaths, filepath.Join(root, folder))
	}
	return env, nil
}

func reservePorts(plane *envtest.ControlPlane) error {
	clients, clientsErr := ReserveAddress()
	peers, peersErr := ReserveAddress()
	secure, secureErr := ReservePort()
	plane.Etcd.URL = &url.URL{Scheme: "http", Host: clients}
	plane.Etcd.Configure().Set("listen-peer-urls", "http://"+peers)
	plane.APIServer.ListenAddr = envtest.ListenAddr{Address: loopback.String(), Port: fmt.Sprint(secure)}
	return errors.Join(clientsErr, peersErr, secureErr)
}
