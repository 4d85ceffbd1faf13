apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: cotuner
      app.kubernetes.io/component: manager
resources:
  - manager.yaml
  - metrics_service.yaml
configMapGenerator:
  - name: sources
    files: [sources.yaml]
