# Prometheus alert rules. Test them with: promtool test rules alerts.test.yaml
#
# Running proxies forward without Tailspan, so "critical" means that changes are not being applied.
groups:
  - name: tailspan
    rules:
      - alert: TailspanServiceDown
        expr: |
          max by (component) (tailspan_ready{component="watcher"}) == 0
            or max by (component, track) (tailspan_lease_held{track="stable"}) == 0
            or absent(tailspan_ready{component="watcher"})
            or absent(tailspan_lease_held{component="egress", track="stable"})
            or absent(tailspan_lease_held{component="dns", track="stable"})
            or absent(tailspan_lease_held{component="provisioner", track="stable"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No stable {{ $labels.component }} replica is working; run tailspan status.

      - alert: TailspanReplicaNotReady
        expr: tailspan_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.component }} replica is not ready; its /readyz says why.

      - alert: TailspanBadCredential
        expr: max(tailspan_tailnet_bad_credential) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The tailnet credentials are missing or refused, so no proxy can be added or removed.

      - alert: TailspanTailnetFailing
        expr: |
          sum(rate(tailspan_tailnet_requests_total{code=~"none|429|5.."}[5m]))
            / sum(rate(tailspan_tailnet_requests_total[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most requests to the tailnet's API fail.

      - alert: TailspanReconcilesFailing
        expr: sum by (component, track, reason) (rate(tailspan_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} keeps failing with {{ $labels.reason }}; see its log."

      - alert: TailspanCanaryWorse
        expr: |
          sum by (component) (rate(tailspan_reconciles_total{track="canary", result="error"}[5m]))
            / sum by (component) (rate(tailspan_reconciles_total{track="canary"}[5m]))
          > 0.05 + (
            sum by (component) (rate(tailspan_reconciles_total{track="stable", result="error"}[5m]))
              / sum by (component) (rate(tailspan_reconciles_total{track="stable"}[5m])) > 0
            or 0 * sum by (component) (tailspan_ready)
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.component }} canary fails more often than stable; roll it back.

      - alert: TailspanShadowDiffers
        expr: max by (component) (tailspan_shadow_keys_differing) > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: The {{ $labels.component }} shadow would change the cluster; its log names the fields.

      # Every condition that Tailspan sets is True on a working object. An Ingress has none, and counts as "Served".
      - alert: TailspanObjectsNotReady
        expr: sum by (kind, condition) (tailspan_objects{status!="True"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.condition }} is not True on {{ $value }} objects; run tailspan status."

      - alert: TailspanQueueBehind
        expr: max by (component, track) (tailspan_queue_age_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work waits more than a minute for {{ $labels.component }}.

      - alert: TailspanStreamLagging
        expr: |
          histogram_quantile(0.9, sum by (component, le) (rate(tailspan_stream_lag_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Changes take more than 10 s from the watcher to {{ $labels.component }}.

      - alert: TailspanWatchFailing
        expr: sum by (resource) (rate(tailspan_watcher_watch_errors_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watcher cannot follow {{ $labels.resource }}; see its log.

      - alert: TailspanNamespaceUnreadable
        expr: max(tailspan_watcher_unreadable_namespaces) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watcher may not read {{ $value }} of watchNamespaces, so they are not served; its log names them.

      - alert: TailspanGroupNearlyFull
        expr: max by (group) (tailspan_egress_group_fullness) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The ProxyGroup {{ $labels.group }} is over 80% full; put new Services on another.

      - alert: TailspanCertificateExpiring
        expr: min(tailspan_watcher_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The watcher's certificate expires within a week and has not been renewed.
