# A policy for release 0.1.0, of four groups. The interval is short only to shorten the test.
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: shop}
spec:
  mode: Auto
  onDelete: Restore
  interval: 2s
  settle: 400ms
  vms:
    - {name: cache, kubevirt: {virtualMachine: cache}, memory: {min: 2Gi, max: 8Gi}}
    - {name: db, kubevirt: {virtualMachine: db}, cpu: {min: "8", max: "8"}}
    - {name: orders, kubevirt: {virtualMachine: orders}, memory: {min: 2Gi, max: 8Gi}}
    - {name: search, kubevirt: {virtualMachine: search}, memory: {min: 2Gi, max: 8Gi}}
    - {name: web, kubevirt: {virtualMachine: web}, memory: {min: 2Gi, max: 8Gi}}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: storefront}
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: >-
      histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{app="storefront"}[$window])))
    throughput: sum(rate(http_requests_total{app="storefront", code="200"}[$window]))
    offeredLoad: sum(rate(http_requests_total{app="storefront"}[$window]))
  parameters:
    - name: maxThreads
      vm: web
      min: 50
      max: 650
      step: 25
      memoryPerUnit: 1Mi
      configMap: {name: storefront, key: tuned.properties, path: maxThreads, readAtStart: true}
      effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="maxThreads"}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: orders}
spec:
  clusterRef: {name: shop}
  vms: [orders]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: >-
      histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{app="orders"}[$window])))
    throughput: sum(rate(http_requests_total{app="orders", code="200"}[$window]))
    offeredLoad: sum(rate(http_requests_total{app="orders"}[$window]))
  parameters:
    - name: bufferPool
      vm: orders
      min: 128
      max: 768
      step: 64
      memoryPerUnit: 1Mi
      configMap: {name: orders, key: tuned.properties, path: bufferPool, readAtStart: true}
      effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="bufferPool"}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: search}
spec:
  clusterRef: {name: shop}
  vms: [search]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: >-
      histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{app="search"}[$window])))
    throughput: sum(rate(http_requests_total{app="search", code="200"}[$window]))
    offeredLoad: sum(rate(http_requests_total{app="search"}[$window]))
  parameters:
    - name: bufferPool
      vm: search
      min: 128
      max: 768
      step: 64
      memoryPerUnit: 1Mi
      configMap: {name: search, key: tuned.properties, path: bufferPool, readAtStart: true}
      effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="bufferPool"}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: cache}
spec:
  clusterRef: {name: shop}
  vms: [cache]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: >-
      histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{app="cache"}[$window])))
    throughput: sum(rate(http_requests_total{app="cache", code="200"}[$window]))
    offeredLoad: sum(rate(http_requests_total{app="cache"}[$window]))
  parameters:
    - name: bufferPool
      vm: cache
      min: 128
      max: 768
      step: 64
      memoryPerUnit: 1Mi
      configMap: {name: cache, key: tuned.properties, path: bufferPool, readAtStart: true}
      effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="bufferPool"}
