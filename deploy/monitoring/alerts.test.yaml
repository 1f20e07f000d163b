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
              summary: A dns replica is not ready; its /readyz says why.

  - name: one replica's bad credential is enough
    interval: 1m
    input_series:
      - series: tailspan_tailnet_bad_credential{pod="a"}
        values: 0x30
      - series: tailspan_tailnet_bad_credential{pod="b"}
        values: 0x10 1x20
    alert_rule_test:
      - {alertname: TailspanBadCredential, eval_time: 10m}
      - alertname: TailspanBadCredential
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The tailnet credentials are missing or refused, so no proxy can be added or removed.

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
              summary: The egress shadow would change the cluster; its log names the fields.

  - name: unready objects are summed over replicas
    interval: 1m
    input_series:
      - series: tailspan_objects{pod="a", kind="ProxyGroup", condition="ProxyGroupReady", status="True"}
        values: 9x20
      - series: tailspan_objects{pod="a", kind="ProxyGroup", condition="ProxyGroupReady", status="False"}
        values: 1x20
      - series: tailspan_objects{pod="b", kind="ProxyGroup", condition="ProxyGroupReady", status="False"}
        values: 2x20
    alert_rule_test:
      - {alertname: TailspanObjectsNotReady, eval_time: 10m}
      - alertname: TailspanObjectsNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: ProxyGroup, condition: ProxyGroupReady}
            exp_annotations:
              summary: ProxyGroupReady is not True on 3 objects; run tailspan status.

  - name: every kind alerts, whatever its condition is called
    interval: 1m
    input_series:
      - {series: 'tailspan_objects{kind="Service", condition="TailscaleProxyReady", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="Service", condition="TailscaleEgressSvcValid", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="Service", condition="TailscaleEgressSvcReady", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="Service", condition="TailscaleIngressSvcValid", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="Service", condition="TailscaleIngressSvcConfigured", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="Ingress", condition="Served", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="Connector", condition="ConnectorReady", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="ProxyGroup", condition="ProxyGroupReady", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="ProxyGroup", condition="KubeAPIServerProxyConfigured", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="ProxyClass", condition="ProxyClassReady", status="False"}', values: 0x4 1x20}
      - {series: 'tailspan_objects{kind="DnsConfig", condition="NameserverReady", status="False"}', values: 0x4 1x20}
    alert_rule_test:
      - {alertname: TailspanObjectsNotReady, eval_time: 16m}
      - alertname: TailspanObjectsNotReady
        eval_time: 24m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Service, condition: TailscaleProxyReady}
            exp_annotations: {summary: TailscaleProxyReady is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: Service, condition: TailscaleEgressSvcValid}
            exp_annotations: {summary: TailscaleEgressSvcValid is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: Service, condition: TailscaleEgressSvcReady}
            exp_annotations: {summary: TailscaleEgressSvcReady is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: Service, condition: TailscaleIngressSvcValid}
            exp_annotations: {summary: TailscaleIngressSvcValid is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: Service, condition: TailscaleIngressSvcConfigured}
            exp_annotations: {summary: TailscaleIngressSvcConfigured is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: Ingress, condition: Served}
            exp_annotations: {summary: Served is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: Connector, condition: ConnectorReady}
            exp_annotations: {summary: ConnectorReady is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: ProxyGroup, condition: ProxyGroupReady}
            exp_annotations: {summary: ProxyGroupReady is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: ProxyGroup, condition: KubeAPIServerProxyConfigured}
            exp_annotations: {summary: KubeAPIServerProxyConfigured is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: ProxyClass, condition: ProxyClassReady}
            exp_annotations: {summary: ProxyClassReady is not True on 1 objects; run tailspan status.}
          - exp_labels: {severity: warning, kind: DnsConfig, condition: NameserverReady}
            exp_annotations: {summary: NameserverReady is not True on 1 objects; run tailspan status.}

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
              summary: The watcher's certificate expires within a week and has not been renewed.
