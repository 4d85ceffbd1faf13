image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: cotuner
  # Defaults to the chart's appVersion.
  tag: ""
  # Takes the place of the tag, as in sha256:...
  digest: ""
  pullPolicy: IfNotPresent
# As in [{name: my-registry}].
imagePullSecrets: []

prometheus:
  # A VMCluster picks a source by name, and "default" if it names none. Beside url, a source takes
  # authorization, basic_auth, oauth2, tls_config, proxy_url and http_headers, as in Prometheus's own configuration.
  # Credentials are given as files. Each query has a timeout, by default 15s.
  # With tenancy, namespace_labels lists those that say whose a series is, by default [namespace].
  sources:
    default:
      url: http://prometheus-operated.monitoring.svc:9090
  # Secrets in the release's namespace, each mounted at /etc/cotuner/secrets/<name>/.
  secrets: []

# Confines the operator to these namespaces, which must exist. Empty means all.
namespaces: []

# Serves only the VMClusters with these labels, as in shard=a. Install one release for each shard.
watchLabelSelector: ""

tenancy:
  # Lets whoever may edit a namespace write policies there, and keeps each policy to its own namespace's series, VMs
  # and opted-in ConfigMaps. Turn it on in every release or in none.
  enabled: false
  # The namespaces whose policies may use placement.
  placement: []
  # Live routes reach a KubeVirt VM only at its pod's address, or on a network that is listed here for its namespace,
  # as in {shop: [192.0.2.0/24]}. The namespace's tenants can have any address on it called.
  networks: {}

# Lets live routes reach loopback and link-local addresses.
allowLocalTargets: false

# Lets a VMCluster set onDelete: Restore, which holds it with a finalizer. An uninstall then runs a Job that
# removes those finalizers.
allowRestore: false

# The most restarts and migrations that CoTuner has under way. Shards count together, so give them the same values.
# Of a cluster-wide limit above 1, the last slot is kept for growth and for undoing.
disruption:
  restartsPerNamespace: 1
  restarts: 3
  # Defaults to 4, or to one more than maxConcurrentMoves if that is larger.
  migrations: null
  # The count is kept in the Lease cotuner-disruption in this namespace, which must exist.
  leaseNamespace: kube-system

# The most of those migrations that placement may have.
maxConcurrentMoves: 2

# What a core and a GiB cost for a month of 730 hours. Status, metrics and the dashboard use them, and the tuner
# weighs memory against CPU by their ratio. Nothing is converted between currencies.
prices:
  core: 20
  gib: 5
  currency: USD

logLevel: info

crds:
  # Installs and upgrades the CRDs. An uninstall always keeps them, and with them your objects.
  enabled: true

rbac:
  # Creates the roles cotuner-view and cotuner-edit. The first joins the built-in view role; the second joins edit and
  # admin only with tenancy.
  aggregate: true

serviceAccount:
  annotations: {}

metrics:
  # Serves metrics over HTTPS to callers that are bound to the metrics-reader ClusterRole.
  enabled: true

monitoring:
  # The first two need the Prometheus Operator, and the labels that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    # Slower scrapes of Xen agents lengthen the intervals of their VMClusters.
    interval: 15s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# One replica leads; any others stand by.
replicas: 1

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 1Gi

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

xenAgent:
  # Runs a privileged agent on the nodes that are Xen dom0s, and creates the ServiceAccount
  # that agents under systemd use too.
  enabled: false
  nodeSelector:
    cotuner.io/xen: "true"
  tolerations: []
  resources:
    requests:
      cpu: 20m
      memory: 64Mi
    limits:
      memory: 256Mi
