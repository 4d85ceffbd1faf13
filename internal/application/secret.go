package application

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get

// Credentials are held for as long as a server takes to answer, so they are bounded.
const (
	maxLoginBytes = 32 << 10
	// maxCABytes leaves room for the bundle of all public authorities.
	maxCABytes = 320 << 10
)

// credentials returns a Secret's contents and version, or nothing for no name.
func (s *Session) credentials(ctx context.Context, name string) (live.Credentials, string, *fault.Fault) {
	if name == "" {
		return live.Credentials{}, "", nil
	}
	var secret *corev1.Secret
	err := lightLane.do(ctx, s.Namespace, func() (err error) {
		secret, err = s.secrets.get(ctx, s, name, &corev1.Secret{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return live.Credentials{}, "", fault.New("SecretNotFound",
			"Secret %s does not exist in namespace %s; create it with the label %s=true",
			name, s.Namespace, v1alpha1.CredentialsLabel)
	case err != nil:
		return live.Credentials{}, "", fault.From(err, "SecretUnreadable")
	case secret.Labels[v1alpha1.CredentialsLabel] != "true":
		return live.Credentials{}, "", fault.New("SecretNotShared",
			"Secret %[1]s has not opted in; run kubectl -n %[2]s label secret %[1]s %[3]s=true",
			name, s.Namespace, v1alpha1.CredentialsLabel)
	}
	found := live.Credentials{
		Username: string(secret.Data["username"]), Password: string(secret.Data["password"]),
		Token: string(secret.Data["token"]), CA: secret.Data["ca.crt"],
	}
	switch {
	case found.Username == "" && found.Token == "" && found.CA == nil:
		return live.Credentials{}, "", fault.New("SecretUnreadable",
			"Secret %s needs the keys username and password, or token", name)
	case len(found.Username)+len(found.Password)+len(found.Token) > maxLoginBytes || len(found.CA) > maxCABytes:
		return live.Credentials{}, "", fault.New("SecretUnreadable",
			"Secret %s is too large; its login may have %d KiB, and ca.crt %d KiB", name,
			maxLoginBytes>>10, maxCABytes>>10)
	}
	return found, secret.ResourceVersion, nil
}
