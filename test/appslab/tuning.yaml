apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: shop}
spec:
  mode: Auto
  goal: {{.Of.Goal}}
  interval: {{.Interval}}
  settle: {{.Settle}}
  history: {required: 0s}
  seed: {{.Of.Seed}}
  budget: {cpu: {{.Budget.CPU}}m, memory: {{.Budget.Memory}}Mi}
  {{- if .Of.MayRestart}}
  restartWindow: {schedule: "0 * * * *", duration: 2h}
  {{- end}}
  vms:
    {{- range $name, $overhead := .Of.Overheads}}
    - name: {{$name}}
      kubevirt: {virtualMachine: {{$name}}}
      memoryOverhead: {{$overhead}}Mi
      {{- if not $.Of.FixedVMs}}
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
  {{- template "metrics" .}}
  {{- if not .Of.FixedParameters}}
  parameters:
    - preset: tomcat/maxThreads
      vm: web
      min: 2
      max: 100
      configMap: {readAtStart: true}
      live: {tomcat: {port: {{.Of.Shop.Tomcat.AdminPort}}, secretRef: {name: tomcat}}}
    - preset: mysql/innodb_buffer_pool_size
      vm: db
      min: 64Mi
      max: 512Mi
      step: 32Mi
      configMap: {readAtStart: true}
      live: {mysql: {port: {{.Of.Shop.Database.Port}}, procedure: shop.set_global, secretRef: {name: mariadb}}}
    {{- if .Of.TuneHeap}}
    - preset: jvm/heap
      vm: web
      min: 80Mi
      max: 96Mi
      configMap: {name: shop-jvm, key: jvm.options, readAtStart: true}
    {{- end}}
  {{- end}}
