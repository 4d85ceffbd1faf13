# For promtool test rules. Each alert has a series that must fire it, and one that must not.
rule_files: [../../../charts/cotuner/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a manager is down only when every replica is
    interval: 1m
    input_series:
      - {series: 'up{job="cotuner-metrics", pod="a"}', values: 0x70}
      - {series: 'up{job="cotuner-metrics", pod="b"}', values: 1x30 0x40}
    alert_rule_test:
      - {alertname: CoTunerDown, eval_time: 40m}
      - alertname: CoTunerDown
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No CoTuner manager answers, so no VM follows its load. Check the manager's pods."}

  - name: a short miss is tuned away, and a lasting one is not hidden by one good interval
    interval: 1m
    input_series:
      - {series: 'cotuner_app_slo_met{job="cotuner-metrics", namespace="shop", vmcluster="shop", app="brief"}', values: 1x20 0x4 1x20}
      - {series: 'cotuner_app_slo_met{job="cotuner-metrics", namespace="shop", vmcluster="shop", app="lasting"}', values: 1x10 0x12 1 0x20}
    alert_rule_test:
      - {alertname: CoTunerSLOMissed, eval_time: 20m}
      - alertname: CoTunerSLOMissed
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, vmcluster: shop, app: lasting}
            exp_annotations: {summary: lasting misses its SLO in most intervals. Run kubectl cotuner explain -n shop shop}

  - name: a restart's gap is not a broken query
    interval: 1m
    input_series:
      - {series: 'cotuner_app_measured{job="cotuner-metrics", namespace="shop", vmcluster="shop", app="restarted"}', values: 1x25 0x20}
      - {series: 'cotuner_app_measured{job="cotuner-metrics", namespace="shop", vmcluster="shop", app="broken"}', values: 0x45}
    alert_rule_test:
      - alertname: CoTunerNotMeasuring
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, vmcluster: shop, app: broken}
            exp_annotations: {summary: "broken gives no sample, so it is not tuned. Run kubectl cotuner check -n shop shop"}

  - name: the third abandoned change in an hour
    interval: 1m
    input_series:
      - {series: 'cotuner_decisions_total{job="cotuner-metrics", namespace="shop", vmcluster="shop", action="Abandon"}', values: 0x60 1x5 2x10 3x90}
      - {series: 'cotuner_decisions_total{job="cotuner-metrics", namespace="shop", vmcluster="shop", action="Change"}', values: 0+1x170}
    alert_rule_test:
      - {alertname: CoTunerChangesFailing, eval_time: 75m}
      - alertname: CoTunerChangesFailing
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, vmcluster: shop}
            exp_annotations: {summary: Changes keep being given up. Run kubectl cotuner explain -n shop shop}
      - {alertname: CoTunerChangesFailing, eval_time: 160m}

  - name: decisions turn late after half an hour
    interval: 1m
    input_series:
      - {series: 'cotuner_interval_lateness_seconds_bucket{job="cotuner-metrics", le="10"}', values: 0+10x30 300x40}
      - {series: 'cotuner_interval_lateness_seconds_bucket{job="cotuner-metrics", le="60"}', values: 0+10x71}
      - {series: 'cotuner_interval_lateness_seconds_bucket{job="cotuner-metrics", le="+Inf"}', values: 0+10x71}
    alert_rule_test:
      - {alertname: CoTunerFallingBehind, eval_time: 30m}
      - alertname: CoTunerFallingBehind
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "Decisions come more than 10 seconds late. Look for slow queries and servers, or shard the manager."}
