# Each sample is one minute after the last. A check without exp_alerts expects silence.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a canary is no substitute for a stable replica
    interval: 1m
    input_series:
      - series: tailspan_ready{component="watcher"}
        values: 1x30
      - series: tailspan_lease_held{component="dns", track="stable"}
        values: 1x30
      - series: tailspan_lease_held{component="provisioner", track="stable"}
        values: 1x30
      - series: tailspan_lease_held{component="egress", track="canary"}
        values: 1x30
      - series: tailspan_lease_held{component="egress", track="stable"}
        values: 1x10 0x5 stale
    alert_rule_test:
      - {alertname: TailspanServiceDown, eval_time: 14m}
      - alertname: TailspanServiceDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, component: egress, track: stable}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#changes-are-not-applied
              summary: No stable egress replica is working; run tailspan status.

  - name: a replica may be unready for a while
    interval: 1m
    input_series:
      - series: tailspan_ready{component="dns"}
        values: 0x5 1x5 0x20
    alert_rule_test:
      - {alertname: TailspanReplicaNotReady, eval_time: 15m}
      - alertname: TailspanReplicaNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, component: dns}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#tailspans-pods-do-not-become-ready
              summary: A dns replica is not ready; its /readyz says why.

  - name: one replica's bad credential is enough
    interval: 1m
    input_series:
      - series: tailspan_tailnet_bad_credential{track="stable", pod="a"}
        values: 0x30
      - series: tailspan_tailnet_bad_credential{track="stable", pod="b"}
        values: 0x10 1x20
    alert_rule_test:
      - {alertname: TailspanBadCredential, eval_time: 10m}
      - alertname: TailspanBadCredential
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#the-credential-is-missing-or-refused
              summary: The tailnet credentials are missing or refused, so no proxy can be added or removed.

  - name: a canary's bad credential is not critical
    interval: 1m
    input_series:
      - {series: 'tailspan_tailnet_bad_credential{track="stable"}', values: 0x10}
      - {series: 'tailspan_tailnet_bad_credential{track="canary"}', values: 1x10}
    alert_rule_test:
      - alertname: TailspanBadCredential
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, track: canary}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#the-credential-is-missing-or-refused
              summary: The tailnet credentials of the provisioner's canary are missing or refused.

  - name: devices that are already gone are no outage
    interval: 1m
    input_series:
      - series: tailspan_tailnet_requests_total{code="404"}
        values: 0+9x20 180x30
      - series: tailspan_tailnet_requests_total{code="none"}
        values: 0+1x50
    alert_rule_test:
      - {alertname: TailspanTailnetFailing, eval_time: 20m}
      - alertname: TailspanTailnetFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#calls-to-the-tailnet-fail
              summary: Most requests to the tailnet's API fail.

  - name: a broken Tailnet is named, and raises none of the default tailnet's alerts
    interval: 1m
    input_series:
      - {series: 'tailspan_tailnet_bad_credential{track="stable"}', values: 0x30}
      - {series: 'tailspan_tailnet_bad_credential{track="stable", tailnet="lab"}', values: 1x30}
      - {series: 'tailspan_tailnet_bad_credential{track="canary", tailnet="lab"}', values: 1x30}
      - {series: 'tailspan_watcher_tailnet_ready{tailnet="lab", pod="a"}', values: 0x30}
      - {series: 'tailspan_watcher_tailnet_ready{tailnet="lab", pod="b"}', values: 0x30}
      - {series: 'tailspan_watcher_tailnet_ready{tailnet="partner", pod="a"}', values: 1x30}
      - {series: 'tailspan_tailnet_requests_total{code="200"}', values: 0+100x30}
      - {series: 'tailspan_tailnet_requests_total{code="none", tailnet="lab"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: TailspanBadCredential, eval_time: 25m}
      - alertname: TailspanTailnetNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, tailnet: lab}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#a-tailnet-is-not-ready
              summary: The Tailnet lab is not ready, so no device can be added to it or removed; run tailspan explain tailnet/lab.
      - alertname: TailspanTailnetFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, tailnet: lab}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#calls-to-the-tailnet-fail
              summary: Most requests to the API of the Tailnet lab fail.

  - name: a busy Tailnet does not hide the default tailnet's outage
    interval: 1m
    input_series:
      - {series: 'tailspan_tailnet_requests_total{code="503"}', values: 0+1x30}
      - {series: 'tailspan_tailnet_requests_total{code="200", tailnet="lab"}', values: 0+100x30}
    alert_rule_test:
      - alertname: TailspanTailnetFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#calls-to-the-tailnet-fail
              summary: Most requests to the tailnet's API fail.

  - name: a burst of errors passes, a steady stream does not
    interval: 1m
    input_series:
      - series: tailspan_reconcile_errors_total{component="egress", track="stable", reason="Forbidden"}
        values: 0 50x20 50+2x20
    alert_rule_test:
      - {alertname: TailspanReconcilesFailing, eval_time: 20m}
      - alertname: TailspanReconcilesFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, component: egress, track: stable, reason: Forbidden}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#a-service-keeps-logging-errors
              summary: egress keeps failing with Forbidden; see its log.

  - name: a canary is judged against stable, even an idle one
    interval: 1m
    input_series:
      - series: tailspan_ready{component="egress"}
        values: 1x20
      - series: tailspan_reconciles_total{component="egress", track="canary", result="error"}
        values: 0+5x20
      - series: tailspan_reconciles_total{component="egress", track="stable", result="error"}
        values: 7x20
      - series: tailspan_ready{component="dns"}
        values: 1x20
      - series: tailspan_reconciles_total{component="dns", track="canary", result="error"}
        values: 0+5x20
      - series: tailspan_reconciles_total{component="dns", track="stable", result="error"}
        values: 0+50x20
    alert_rule_test:
      - alertname: TailspanCanaryWorse
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, component: egress}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#a-canary-or-a-shadow-misbehaves
              summary: The egress canary fails more often than stable; roll it back.

  - name: a shadow's lasting difference is reported
    interval: 1m
    input_series:
      - series: tailspan_shadow_keys_differing{component="egress"}
        values: 3 0x9 2x10
    alert_rule_test:
      - {alertname: TailspanShadowDiffers, eval_time: 10m}
      - alertname: TailspanShadowDiffers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, component: egress}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#a-canary-or-a-shadow-misbehaves
              summary: The egress shadow would change the cluster; its log names the fields.

  - name: unready objects are summed over replicas, under their own namespace and not the scraped Pod's
    interval: 1m
    input_series:
      - {series: 'tailspan_objects_not_ready{namespace="tailscale", track="stable", kind="Service", object_namespace="shop"}', values: 1x20}
      - {series: 'tailspan_objects_not_ready{namespace="tailscale", track="canary", kind="Service", object_namespace="shop"}', values: 2x20}
      - {series: 'tailspan_objects_not_ready{namespace="tailscale", track="shadow", kind="Service", object_namespace="shop"}', values: 3x20}
      - {series: 'tailspan_objects_not_ready{namespace="tailscale", track="stable", kind="Service", object_namespace="blog"}', values: 1x5 0x15}
      - {series: 'tailspan_objects_not_ready{namespace="tailscale", track="stable", kind="Ingress", object_namespace="blog"}', values: 4x20}
      - {series: 'tailspan_objects_not_ready{namespace="tailscale", track="stable", kind="ProxyGroup"}', values: 2x20}
    alert_rule_test:
      - {alertname: TailspanObjectsNotReady, eval_time: 10m}
      - alertname: TailspanObjectsNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Service, namespace: shop}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#an-object-does-not-become-ready
              summary: 3 objects of the kind Service are not ready in shop; run tailspan status.
          - exp_labels: {severity: warning, kind: Ingress, namespace: blog}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#an-object-does-not-become-ready
              summary: 4 objects of the kind Ingress are not ready in blog; run tailspan status.
          - exp_labels: {severity: warning, kind: ProxyGroup}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#an-object-does-not-become-ready
              summary: 2 objects of the kind ProxyGroup are not ready; run tailspan status.

  - name: slow changes are reported, but not a small share of them, nor a few
    interval: 1m
    input_series:
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Service", le="5.0"}', values: 0+17x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Service", le="7.5"}', values: 0+20x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Service", le="+Inf"}', values: 0+20x40}
      - {series: 'tailspan_change_to_ready_seconds_count{component="egress", track="stable", kind="Service"}', values: 0+20x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Ingress", le="5.0"}', values: 0+19x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Ingress", le="7.5"}', values: 0+20x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Ingress", le="+Inf"}', values: 0+20x40}
      - {series: 'tailspan_change_to_ready_seconds_count{component="egress", track="stable", kind="Ingress"}', values: 0+20x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Connector", le="5.0"}', values: 0x40}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Connector", le="7.5"}', values: 0x5 3x35}
      - {series: 'tailspan_change_to_ready_seconds_bucket{component="egress", track="stable", kind="Connector", le="+Inf"}', values: 0x5 3x35}
      - {series: 'tailspan_change_to_ready_seconds_count{component="egress", track="stable", kind="Connector"}', values: 0x5 3x35}
    alert_rule_test:
      - alertname: TailspanChangesSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, component: egress, track: stable, kind: Service}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#changes-are-slow
              summary: Over a tenth of Service changes take more than 5 s in egress; run tailspan trace.

  - name: a change that never finishes is reported, though no histogram has it
    interval: 1m
    input_series:
      - {series: 'tailspan_oldest_change_seconds{component="dns", track="stable"}', values: 0+60x3 0+60x10}
    alert_rule_test:
      - {alertname: TailspanChangeStuck, eval_time: 6m}
      - alertname: TailspanChangeStuck
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, component: dns, track: stable}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#an-object-does-not-become-ready
              summary: A change has been unfinished in dns for five minutes; run tailspan status.

  - name: a lasting fight over an object is reported
    interval: 1m
    input_series:
      - {series: 'tailspan_objects_looping{component="egress", track="stable"}', values: 1x3 0x3 2x15}
    alert_rule_test:
      - {alertname: TailspanObjectsLooping, eval_time: 12m}
      - alertname: TailspanObjectsLooping
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, component: egress}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#an-object-keeps-changing-back-and-forth
              summary: egress writes to 2 objects over and over; something may be undoing its writes.

  - name: a canary that never starts is reported once, as is a new version behind a ready old Pod, but no slow start
    interval: 1m
    input_series:
      - {series: 'tailspan_watcher_deployment_replicas{pod="a", deployment="tailspan-egress-canary", state="wanted"}', values: 1x20}
      - {series: 'tailspan_watcher_deployment_replicas{pod="a", deployment="tailspan-egress-canary", state="ready"}', values: 0x20}
      - {series: 'tailspan_watcher_deployment_replicas{pod="b", deployment="tailspan-egress-canary", state="wanted"}', values: 1x20}
      - {series: 'tailspan_watcher_deployment_replicas{pod="b", deployment="tailspan-egress-canary", state="ready"}', values: 0x20}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="tailspan-dns-shadow", state="wanted"}', values: 1x20}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="tailspan-dns-shadow", state="ready"}', values: 1x20}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="tailspan-dns-shadow", state="outdated"}', values: 1x20}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="tailspan-dns", state="wanted"}', values: 2x20}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="tailspan-dns", state="ready"}', values: 0x8 2x12}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="tailspan-dns", state="outdated"}', values: 0x20}
    alert_rule_test:
      - {alertname: TailspanDeploymentNotReady, eval_time: 8m}
      - alertname: TailspanDeploymentNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, deployment: tailspan-egress-canary}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#tailspans-pods-do-not-become-ready
              summary: The Deployment tailspan-egress-canary has a Pod that does not start or become ready; describe its Pods.
          - exp_labels: {severity: warning, deployment: tailspan-dns-shadow}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#tailspans-pods-do-not-become-ready
              summary: The Deployment tailspan-dns-shadow has a Pod that does not start or become ready; describe its Pods.

  - name: the nameserver is down with no ready replica, unless none is wanted
    interval: 1m
    input_series:
      - {series: 'tailspan_watcher_deployment_replicas{deployment="nameserver", state="wanted"}', values: 0x9 2x20}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="nameserver", state="ready"}', values: 0x9 1x9 0x10}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="nameserver-canary", state="wanted"}', values: 1x30}
      - {series: 'tailspan_watcher_deployment_replicas{deployment="nameserver-canary", state="ready"}', values: 0x30}
    alert_rule_test:
      - {alertname: TailspanNameserverDown, eval_time: 8m}
      - {alertname: TailspanNameserverDown, eval_time: 18m}
      - alertname: TailspanNameserverDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#tailnet-names-do-not-resolve
              summary: No stable nameserver is ready, so tailnet names may not resolve in the cluster.

  - name: unknown names are no failures, and stable's answers do not hide a canary's
    interval: 1m
    input_series:
      - {series: 'tailspan_dns_queries_total{track="stable", rcode="NXDOMAIN"}', values: 0+1000x20}
      - {series: 'tailspan_dns_queries_total{track="stable", rcode="SERVFAIL"}', values: 0+10x20}
      - {series: 'tailspan_dns_queries_total{track="canary", rcode="NOERROR"}', values: 0+10x20}
      - {series: 'tailspan_dns_queries_total{track="canary", rcode="SERVFAIL"}', values: 0+2x20}
    alert_rule_test:
      - alertname: TailspanNameserverFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, track: canary}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#tailnet-names-do-not-resolve
              summary: The canary nameserver fails over 5% of queries; a name has no ready proxy, or its upstream servers do not answer.

  - name: one nameserver with old records is enough
    interval: 1m
    input_series:
      - {series: 'tailspan_dns_records_current{track="stable", pod="a"}', values: 1x30}
      - {series: 'tailspan_dns_records_current{track="stable", pod="b"}', values: 0x3 1x5 0x20}
    alert_rule_test:
      - {alertname: TailspanNameserverStale, eval_time: 15m}
      - alertname: TailspanNameserverStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, track: stable}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#dns-answers-are-out-of-date
              summary: A stable nameserver may give old answers, as it has no watcher or no valid dnsrecords.

  - name: an unreadable namespace is counted once
    interval: 1m
    input_series:
      - {series: 'tailspan_watcher_unreadable_namespaces{resource="services"}', values: 0x10 1x20}
      - {series: 'tailspan_watcher_unreadable_namespaces{resource="ingresses"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: TailspanNamespaceUnreadable, eval_time: 15m}
      - alertname: TailspanNamespaceUnreadable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#the-watcher-cannot-watch-a-resource
              summary: The watcher may not read 1 of watchNamespaces, so they are not served; its log names them.

  - name: a queue that stays behind is reported
    interval: 1m
    input_series:
      - series: tailspan_queue_age_seconds{component="egress", track="stable"}
        values: 90x4 1x10 90x15
    alert_rule_test:
      - {alertname: TailspanQueueBehind, eval_time: 15m}
      - alertname: TailspanQueueBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, component: egress, track: stable}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#changes-are-slow
              summary: Work waits more than a minute for egress.

  - name: a slow stream is reported
    interval: 1m
    input_series:
      - series: tailspan_stream_lag_seconds_bucket{component="dns", le="1"}
        values: 0+10x15 150x20
      - series: tailspan_stream_lag_seconds_bucket{component="dns", le="60"}
        values: 0+10x35
      - series: tailspan_stream_lag_seconds_bucket{component="dns", le="+Inf"}
        values: 0+10x35
    alert_rule_test:
      - {alertname: TailspanStreamLagging, eval_time: 15m}
      - alertname: TailspanStreamLagging
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, component: dns}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#changes-are-slow
              summary: Changes take more than 10 s from the watcher to dns.

  - name: a watch may expire now and then
    interval: 1m
    input_series:
      - series: tailspan_watcher_watch_errors_total{resource="pods"}
        values: 0+1x20
      - series: tailspan_watcher_watch_errors_total{resource="secrets"}
        values: 0+20x20
    alert_rule_test:
      - alertname: TailspanWatchFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, resource: secrets}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#the-watcher-cannot-watch-a-resource
              summary: The watcher cannot follow secrets; see its log.

  - name: only the full group is named
    interval: 1m
    input_series:
      - series: tailspan_egress_group_fullness{group="small"}
        values: 0.5x20
      - series: tailspan_egress_group_fullness{group="large"}
        values: 0.9x20
    alert_rule_test:
      - alertname: TailspanGroupNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, group: large}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#a-proxygroup-is-nearly-full
              summary: The ProxyGroup large is over 80% full; put new Services on another.

  - name: a certificate is reported in its last week, and a missing one is not
    interval: 1m
    input_series:
      - series: tailspan_watcher_certificate_expiry_timestamp_seconds{pod="a"}
        values: 0x40
      - series: tailspan_watcher_certificate_expiry_timestamp_seconds{pod="b"}
        values: 606000x40
    alert_rule_test:
      - {alertname: TailspanCertificateExpiring, eval_time: 20m}
      - alertname: TailspanCertificateExpiring
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              runbook_url: docs/troubleshooting.md#the-streams-certificate-is-about-to-expire
              summary: The watcher's certificate expires within a week and has not been renewed.
