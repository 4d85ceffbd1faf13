apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cotuner-system
namePrefix: cotuner-
labels:
  - pairs:
      app.kubernetes.io/name: cotuner
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
