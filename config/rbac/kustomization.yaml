apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service_account.yaml
  - role.yaml
  - leader_election_role.yaml
  - metrics_auth_role.yaml
  - bindings.yaml
  - metrics_reader_role.yaml
  - view_role.yaml
  - edit_role.yaml
  - records.yaml
