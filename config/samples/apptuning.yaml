apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata:
  name: storefront
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo:
    responseTime: 200ms
    maxErrorRatio: 1%
  metrics: # measured at the ingress; CoTuner fills in $window
    responseTime: histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{app="storefront"}[$window])))
    throughput: sum(rate(http_requests_total{app="storefront", code="200"}[$window]))
    offeredLoad: sum(rate(http_requests_total{app="storefront"}[$window]))
    errorRatio: >-
      (sum(rate(http_requests_total{app="storefront", code=~"5.."}[$window])) or vector(0))
      / sum(rate(http_requests_total{app="storefront"}[$window]))
  parameters:
    - preset: tomcat/maxThreads
      vm: web
      min: 50
      max: 650
      step: 25
      memoryPerUnit: 1Mi
      configMap: {name: shop-settings, key: tuned.properties, readAtStart: true}
      # This server reloads its file and exports the value in effect. Tomcat itself needs a live route.
      effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="maxThreads"}
