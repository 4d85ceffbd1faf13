apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - shop.yaml
  - vmcluster.yaml
  - apptuning.yaml
