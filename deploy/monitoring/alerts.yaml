# Prometheus alert rules. Test them with: promtool test rules *.test.yaml
#
# Running proxies forward without Tailspan, so "critical" means that changes are not being applied, or that tailnet
# names do not resolve.
#
# Each runbook_url is a path in this repository. docs/observability.md shows how to put your own address before it.
groups:
  - name: tailspan
    rules:
      - record: tailspan:deployment_incomplete
        expr: |
          group by (deployment) (
            tailspan_watcher_deployment_replicas{state="ready"}
              < ignoring (state) tailspan_watcher_deployment_replicas{state="wanted"}
            or tailspan_watcher_deployment_replicas{state="outdated"} > 0
          )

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
          runbook_url: docs/troubleshooting.md#changes-are-not-applied
          summary: No stable {{ $labels.component }} replica is working; run tailspan status.

      - alert: TailspanReplicaNotReady
        expr: tailspan_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#tailspans-pods-do-not-become-ready
          summary: A {{ $labels.component }} replica is not ready; its /readyz says why.

      # The default tailnet's series have no label "tailnet". Those of a Tailnet resource have its name.
      - alert: TailspanBadCredential
        expr: max(tailspan_tailnet_bad_credential{track="stable", tailnet=""}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: docs/troubleshooting.md#the-credential-is-missing-or-refused
          summary: The tailnet credentials are missing or refused, so no proxy can be added or removed.

      - alert: TailspanBadCredential
        expr: max by (track) (tailspan_tailnet_bad_credential{track!="stable", tailnet=""}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#the-credential-is-missing-or-refused
          summary: The tailnet credentials of the provisioner's {{ $labels.track }} are missing or refused.

      # From the Tailnet's condition, which also covers a Secret that is missing and so leads to no request.
      - alert: TailspanTailnetNotReady
        expr: max by (tailnet) (tailspan_watcher_tailnet_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#a-tailnet-is-not-ready
          summary: >-
            The Tailnet {{ $labels.tailnet }} is not ready, so no device can be added to it or removed;
            run tailspan explain tailnet/{{ $labels.tailnet }}.

      - alert: TailspanTailnetFailing
        expr: |
          sum by (tailnet) (rate(tailspan_tailnet_requests_total{code=~"none|429|5.."}[5m]))
            / sum by (tailnet) (rate(tailspan_tailnet_requests_total[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#calls-to-the-tailnet-fail
          summary: Most requests to {{ with $labels.tailnet }}the API of the Tailnet {{ . }}{{ else }}the tailnet's API{{ end }} fail.

      - alert: TailspanReconcilesFailing
        expr: sum by (component, track, reason) (rate(tailspan_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#a-service-keeps-logging-errors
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
          runbook_url: docs/troubleshooting.md#a-canary-or-a-shadow-misbehaves
          summary: The {{ $labels.component }} canary fails more often than stable; roll it back.

      - alert: TailspanShadowDiffers
        expr: max by (component) (tailspan_shadow_keys_differing) > 0
        for: 5m
        labels: {severity: info}
        annotations:
          runbook_url: docs/troubleshooting.md#a-canary-or-a-shadow-misbehaves
          summary: The {{ $labels.component }} shadow would change the cluster; its log names the fields.

      # The label "namespace" is that of the objects, not that of the scraped Pod. Cluster-scoped kinds have none.
      - alert: TailspanObjectsNotReady
        expr: |
          sum by (kind, namespace) (
            label_replace(tailspan_objects_not_ready{track!="shadow"}, "namespace", "$1", "object_namespace", "(.*)")
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#an-object-does-not-become-ready
          summary: >-
            {{ $value }} objects of the kind {{ $labels.kind }} are not ready{{ with $labels.namespace }} in {{ . }}{{ end }};
            run tailspan status.

      # The objective is 5 s. The count keeps a few changes that each wait for a new Pod from raising this.
      - alert: TailspanChangesSlow
        expr: |
          histogram_quantile(0.9,
            sum by (component, track, kind, le) (rate(tailspan_change_to_ready_seconds_bucket[30m]))) > 5
          and sum by (component, track, kind) (increase(tailspan_change_to_ready_seconds_count[30m])) >= 10
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#changes-are-slow
          summary: Over a tenth of {{ $labels.kind }} changes take more than 5 s in {{ $labels.component }}; run tailspan trace.

      - alert: TailspanChangeStuck
        expr: max by (component, track) (tailspan_oldest_change_seconds{track!="shadow"}) > 180
        for: 2m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#an-object-does-not-become-ready
          summary: A change has been unfinished in {{ $labels.component }} for five minutes; run tailspan status.

      - alert: TailspanObjectsLooping
        expr: sum by (component) (tailspan_objects_looping{track="stable"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#an-object-keeps-changing-back-and-forth
          summary: "{{ $labels.component }} writes to {{ $value }} objects over and over; something may be undoing its writes."

      # A Pod that never starts exports nothing, so the watcher counts for it. "outdated" Pods are those that a new
      # version has yet to replace.
      - alert: TailspanDeploymentNotReady
        expr: tailspan:deployment_incomplete
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#tailspans-pods-do-not-become-ready
          summary: The Deployment {{ $labels.deployment }} has a Pod that does not start or become ready; describe its Pods.

      - alert: TailspanQueueBehind
        expr: max by (component, track) (tailspan_queue_age_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#changes-are-slow
          summary: Work waits more than a minute for {{ $labels.component }}.

      - alert: TailspanStreamLagging
        expr: |
          histogram_quantile(0.9, sum by (component, le) (rate(tailspan_stream_lag_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#changes-are-slow
          summary: Changes take more than 10 s from the watcher to {{ $labels.component }}.

      - alert: TailspanWatchFailing
        expr: sum by (resource) (rate(tailspan_watcher_watch_errors_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#the-watcher-cannot-watch-a-resource
          summary: The watcher cannot follow {{ $labels.resource }}; see its log.

      - alert: TailspanNamespaceUnreadable
        expr: max(tailspan_watcher_unreadable_namespaces) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#the-watcher-cannot-watch-a-resource
          summary: The watcher may not read {{ $value }} of watchNamespaces, so they are not served; its log names them.

      - alert: TailspanGroupNearlyFull
        expr: max by (group) (tailspan_egress_group_fullness) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#a-proxygroup-is-nearly-full
          summary: The ProxyGroup {{ $labels.group }} is over 80% full; put new Services on another.

      - alert: TailspanCertificateExpiring
        expr: min(tailspan_watcher_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#the-streams-certificate-is-about-to-expire
          summary: The watcher's certificate expires within a week and has not been renewed.

  - name: tailspan-nameserver
    rules:
      - alert: TailspanNameserverDown
        expr: |
          max(tailspan_watcher_deployment_replicas{deployment="nameserver", state="ready"}) == 0
            and max(tailspan_watcher_deployment_replicas{deployment="nameserver", state="wanted"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          runbook_url: docs/troubleshooting.md#tailnet-names-do-not-resolve
          summary: No stable nameserver is ready, so tailnet names may not resolve in the cluster.

      - alert: TailspanNameserverFailing
        expr: |
          sum by (track) (rate(tailspan_dns_queries_total{rcode="SERVFAIL"}[5m]))
            / sum by (track) (rate(tailspan_dns_queries_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#tailnet-names-do-not-resolve
          summary: >-
            The {{ $labels.track }} nameserver fails over 5% of queries; a name has no ready proxy, or its upstream
            servers do not answer.

      - alert: TailspanNameserverStale
        expr: min by (track) (tailspan_dns_records_current) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#dns-answers-are-out-of-date
          summary: A {{ $labels.track }} nameserver may give old answers, as it has no watcher or no valid dnsrecords.

  # The verdict of `tailspan canary`, which deploy/examples/rollouts/analysis.yaml reads. Counters and histograms
  # are taken whole, so that a canary's evidence is all that it has done since it started.
  - name: tailspan-canary
    rules:
      - record: tailspan:canary_finished_changes
        expr: sum by (component) (tailspan_changes_total{track="canary", result=~"ready|done"})

      - record: tailspan:objects_failing:ratio
        expr: |
          sum by (component, track) (tailspan_objects_failing{track!="shadow"})
            / clamp_min(sum by (component, track) (tailspan_objects_owned), 1)

      # A track that has finished no change has no median.
      - record: tailspan:change_work_seconds:median
        expr: histogram_quantile(0.5, sum by (component, track, le) (tailspan_change_work_seconds_bucket)) >= 0

      - record: tailspan:canary_fault
        labels: {reason: unfit}
        expr: group by (component) (tailspan_fit{track="canary"} == 0)

      - record: tailspan:canary_fault
        labels: {reason: rewrote}
        expr: group by (component) (tailspan_objects_rewritten{track="canary"} > 0)

      # Each of the two tracks plans what the other owns, and compares.
      - record: tailspan:canary_fault
        labels: {reason: differs}
        expr: |
          group by (component) (tailspan_objects_differing{track!="shadow"} > 0)
            and on (component) tailspan_fit{track="canary"}

      - record: tailspan:canary_fault
        labels: {reason: looping}
        expr: group by (component) (tailspan_objects_looping{track="canary"} > 0)

      - record: tailspan:canary_fault
        labels: {reason: failing}
        expr: |
          group by (component) (
            tailspan:objects_failing:ratio{track="canary"}
              > on (component) 2 * tailspan:objects_failing:ratio{track="stable"}
          )

      - record: tailspan:canary_fault
        labels: {reason: slow}
        expr: |
          group by (component) (
            tailspan:change_work_seconds:median{track="canary"}
              > on (component) 1 + 2 * tailspan:change_work_seconds:median{track="stable"}
            and on (component) tailspan:canary_finished_changes >= 3
          )

      # What keeps a canary from being good without making it bad: it fails as stable does; it may be slow, and stable
      # has no time to compare with; or the evidence may be that of a Pod which a new version is to replace.
      - record: tailspan:canary_doubt
        expr: |
          group by (component) (
            tailspan_objects_failing{track="canary"} > 0
            or (
              tailspan:change_work_seconds:median{track="canary"} > 1
                unless on (component) tailspan:change_work_seconds:median{track="stable"}
            )
            or label_replace(
              tailspan:deployment_incomplete{deployment=~"tailspan-.+-canary"},
              "component", "$1", "deployment", "tailspan-(.+)-canary"
            )
          )

      # As the command's exit status: 1 is bad, 0 good, and 3 not enough evidence.
      - record: tailspan:canary_verdict
        expr: |
          group by (component) (tailspan:canary_fault)
          or 0 * (
            tailspan:canary_finished_changes >= 3
              and on (component) tailspan_objects_owned{track="canary"} > 0
              and on (component) tailspan_objects_compared{track="stable"}
              unless on (component) tailspan:canary_doubt
          )
          or 3 * group by (component) (tailspan_fit{track="canary"})

      - alert: TailspanCanaryBad
        expr: tailspan:canary_fault
        for: 2m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/troubleshooting.md#a-canary-or-a-shadow-misbehaves
          summary: The {{ $labels.component }} canary is bad ({{ $labels.reason }}); run tailspan canary {{ $labels.component }}.
