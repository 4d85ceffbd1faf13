apiVersion: v2
name: cotuner
description: Keeps applications inside their SLOs on the least CPU and memory, by tuning VMs and application settings together
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [kubevirt, xen, autoscaling, slo, tuning]
