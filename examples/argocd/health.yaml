# Health checks for CoTuner's kinds. Merge them into Argo CD's settings:
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/argocd/health.yaml
# Tuning never ends and a missed SLO is not a failed sync, so only Ready and Stalled count.
data:
  resource.customizations.health.cotuner.io_VMCluster: &check |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "CoTuner has not seen this spec yet"}
    end
    local found = {}
    for _, condition in ipairs(status.conditions or {}) do
      found[condition.type] = condition
    end
    local ready = found.Ready or {}
    if found.Stalled ~= nil then
      return {status = "Degraded", message = found.Stalled.message}
    elseif ready.reason == "Suspended" then
      return {status = "Suspended", message = ready.message}
    elseif ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    end
    return {status = "Progressing", message = ready.message}
  resource.customizations.health.cotuner.io_AppTuning: *check
