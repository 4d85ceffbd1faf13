sources:
  default:
    url: http://prometheus-operated.monitoring.svc:9090
