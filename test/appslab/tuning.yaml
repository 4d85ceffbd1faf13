apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: shop}
spec:
  mode: Auto
  goal: {{.Goal}}
  interval: {{.Interval}}
  settle: {{.Settle}}
  history: {required: 0s}
  seed: {{.Seed}}
  budget: {cpu: {{.Budget.CPU}}m, memory: {{.Budget.Memory}}Mi}
  {{- if .MayRestart}}
  restartWindow: {schedule: "0 * * * *", duration: 2h}
  {{- end}}
  vms:
    {{- range $name, $overhead := .Overheads}}
    - name: {{$name}}
      kubevirt: {virtualMachine: {{$name}}}
      memoryOverhead: {{$overhead}}Mi
      {{- if not $.FixedVMs}}
      cpu: {min: "1", max: "4"}
      memory: {min: 1Gi, max: 2Gi}
      {{- end}}
    {{- end}}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: shop}
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo: {responseTime: {{.SLO}}}
  metrics:
    {{- $served := printf `rate(client_served_total{namespace="%s"}[$window])` .Namespace}}
    {{- $failed := printf `rate(client_failed_total{namespace="%s"}[$window])` .Namespace}}
    responseTime: 'rate(client_waited_seconds_total{namespace="{{.Namespace}}"}[$window]) / {{$served}}'
    throughput: '{{$served}}'
    errorRatio: '{{$failed}} / ({{$failed}} + {{$served}})'
  {{- if not .FixedParameters}}
  parameters:
    - preset: tomcat/maxThreads
      vm: web
      min: 2
      max: 100
      configMap: {readAtStart: true}
      live: {tomcat: {port: {{.Shop.Tomcat.AdminPort}}, secretRef: {name: tomcat}}}
    - preset: mysql/innodb_buffer_pool_size
      vm: db
      min: 64Mi
      max: 512Mi
      step: 32Mi
      configMap: {readAtStart: true}
      live: {mysql: {port: {{.Shop.Database.Port}}, procedure: shop.set_global, secretRef: {name: mariadb}}}
    {{- if .TuneHeap}}
    - preset: jvm/heap
      vm: web
      min: 80Mi
      max: 96Mi
      configMap: {name: shop-jvm, key: jvm.options, readAtStart: true}
    {{- end}}
  {{- end}}
