package lab

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A lab that is kept for a look around should not lose its manager.
const tokenLifetime = 7 * 24 * time.Hour

// Token returns a bearer token for a ServiceAccount.
func (l *Lab) Token(ctx context.Context, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}
	if err := l.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("get a token for %s/%s: %w", namespace, name, err)
	}
	return request.Status.Token, nil
}

// WriteKubeconfig writes a self-contained kubeconfig for a ServiceAccount and returns its path.
// server is the URL at which its user reaches the API server: Config.Host, or any forward to it.
func (l *Lab) WriteKubeconfig(ctx context.Context, namespace, name, server string) (string, error) {
	token, err := l.Token(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	path := filepath.Join(l.Dir, namespace+"_"+name+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			"lab": {Server: server, TLSServerName: "localhost", CertificateAuthorityData: l.Config.CAData},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: name, Namespace: namespace}},
		CurrentContext: "lab",
	}, path)
}
