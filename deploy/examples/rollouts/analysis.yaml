# An analysis for Argo Rollouts that judges the canary of egress, dns or the provisioner as `tailspan canary` does.
# It needs no Rollout. Turn the chart's canary on, and once it has started:
#
#   kubectl argo rollouts create analysisrun --from-file deploy/examples/rollouts/analysis.yaml \
#     --argument service=egress --argument prometheus=http://prometheus.monitoring:9090
#
# The run is Failed as soon as the canary is bad. Otherwise it ends after ten minutes, as Successful for a good canary
# and Inconclusive for one that has done too little. Argo also calls a run that you terminate Successful.
#
# Prometheus must have the rules of deploy/monitoring/alerts.yaml. They record the verdict as 0 for good, 1 for bad
# and 3 for not enough evidence. Without the rules, or without a canary, there is none, which counts as 3.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: tailspan-canary
spec:
  args:
    - name: service
    - name: prometheus
  metrics:
    - name: never-bad
      # A provisioner is unfit until it has checked its credential.
      initialDelay: 1m
      interval: 30s
      count: 18
      failureCondition: result[0] == 1
      provider:
        prometheus:
          address: "{{args.prometheus}}"
          query: &verdict max(tailspan:canary_verdict{component="{{args.service}}"}) or vector(3)
    # A measurement that meets neither condition is Inconclusive.
    - name: good-in-the-end
      initialDelay: 10m
      successCondition: result[0] == 0
      failureCondition: result[0] == 1
      provider:
        prometheus:
          address: "{{args.prometheus}}"
          query: *verdict
