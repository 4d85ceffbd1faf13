# make plugin fills in the version, the platform and the archive, and writes dist/cotuner.yaml.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: cotuner
spec:
  version: v@VERSION@
  shortDescription: Set up, check and explain the tuning of VMs
  description: |
    Writes, checks, explains, simulates and reports on CoTuner's policies, and
    exports tuned values for Git. The commands approve and revert ask the operator
    for a change.
  caveats: |
    For completion, link the plugin into your PATH as kubectl_complete-cotuner.
  platforms:
    - selector:
        matchLabels: {os: "@OS@", arch: "@ARCH@"}
      uri: "@URI@"
      sha256: "@SHA256@"
      bin: kubectl-cotuner
