# The chart puts the name of its metrics Service in place of cotuner-metrics.
groups:
  - name: cotuner
    rules:
      - alert: CoTunerDown
        expr: absent(up{job="cotuner-metrics"} == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No CoTuner manager answers, so no VM follows its load. Check the manager's pods.
      - alert: CoTunerSLOMissed
        expr: max by (namespace, vmcluster, app) (avg_over_time(cotuner_app_slo_met{job="cotuner-metrics"}[15m])) < 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} misses its SLO in most intervals. Run kubectl cotuner explain -n {{ $labels.namespace }} {{ $labels.vmcluster }}"
      - alert: CoTunerNotMeasuring
        expr: max by (namespace, vmcluster, app) (cotuner_app_measured{job="cotuner-metrics"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} gives no sample, so it is not tuned. Run kubectl cotuner check -n {{ $labels.namespace }} {{ $labels.vmcluster }}"
      - alert: CoTunerChangesFailing
        expr: sum by (namespace, vmcluster) (increase(cotuner_decisions_total{job="cotuner-metrics", action="Abandon"}[1h])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Changes keep being given up. Run kubectl cotuner explain -n {{ $labels.namespace }} {{ $labels.vmcluster }}"
      - alert: CoTunerFallingBehind
        expr: histogram_quantile(0.9, sum by (le) (rate(cotuner_interval_lateness_seconds_bucket{job="cotuner-metrics"}[15m]))) > 10
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Decisions come more than 10 seconds late. Look for slow queries and servers, or shard the manager.
