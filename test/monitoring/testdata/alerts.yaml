# Unit tests for promtool. The Go test extracts the two rule files from the manifests.
rule_files: [hub.yaml, spoke.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy sharded fleet with standbys is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="spokewatch-spoke", instance="w0"}', values: 1x120}
      - {series: 'up{job="spokewatch-spoke", instance="w1"}', values: 0x120}
      - {series: 'up{job="spokewatch-hub-metrics", instance="a"}', values: 1x120}
      - {series: 'up{job="spokewatch-hub-metrics", instance="b"}', values: 1x30 0x5 1x90}
      - {series: 'up{job="spokewatch-watchdog-metrics"}', values: 1x30 0x5 1x90}
      - {series: 'spokewatch_watchdog_stale{kind="ClusterDeployment"}', values: 0x10 3x2 0x110}
      - {series: 'spokewatch_watchdog_reads_failing', values: 1x5 0x115}
      - {series: 'spokewatch_watchdog_overdue', values: 0x20 5000-1000x4 0x95}
      - {series: 'up{job="something-else"}', values: 0x120}
      - {series: 'leader_election_master_status{job="spokewatch-hub-metrics", instance="a", name="s0"}', values: 1x120}
      - {series: 'leader_election_master_status{job="spokewatch-hub-metrics", instance="b", name="s0"}', values: 0x120}
      - {series: 'leader_election_master_status{job="something-else", name="other"}', values: 0x120}
      # Half of one small shard is unreachable, which is 2% of the fleet.
      - {series: 'spokewatch_clusters{instance="a", state="current"}', values: 96x120}
      - {series: 'spokewatch_clusters{instance="b", state="current"}', values: 0x120}
      - {series: 'spokewatch_clusters{instance="c", state="current"}', values: 2x120}
      - {series: 'spokewatch_clusters{instance="c", state="unreachable"}', values: 2x120}
      - {series: 'spokewatch_clusters{instance="c", state="hibernating"}', values: 50x120}
      - {series: 'spokewatch_clusters{instance="c", state="partial"}', values: 1x20 0x100}
      - {series: 'spokewatch_clusters_write_failing{instance="a"}', values: 1x5 0x115}
      - {series: 'spokewatch_credentials_expiring{instance="a"}', values: 0x20 4x10 0x90}
      - {series: 'spokewatch_writes_waiting{instance="a"}', values: 5000-1000x4 0x115}
      - {series: 'spokewatch_clusters_by_zone_state{zone_state="pinned"}', values: 9x120}
      - {series: 'spokewatch_clusters_by_etcd_safety{safe_to_scale="false"}', values: 1x40 0x80}
      - {series: 'spokewatch_propagation_seconds_bucket{le="15"}', values: 0+10x120}
      - {series: 'spokewatch_propagation_seconds_bucket{le="+Inf"}', values: 0+10x120}
      - {series: 'spokewatch_webhook_admissions_total{result="refused"}', values: 0+1x120}
      - {series: 'spokewatch_webhook_admissions_total{result="error"}', values: 0x10 1x110}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="SpokewatchAgentDown"}', value: 1}
          - {labels: '{alertname="SpokewatchWebhookDown"}', value: 1}

  - name: the enroller is suspended after an hour, and one cluster of a shard stays dark
    interval: 5m
    input_series:
      - {series: 'up{job="spokewatch-spoke"}', values: 1x320}
      - {series: 'up{job="spokewatch-hub-metrics"}', values: 1x320}
      - {series: 'up{job="spokewatch-watchdog-metrics"}', values: 1x320}
      - {series: 'kube_cronjob_info{cronjob="spokewatch-enroller"}', values: 1x320}
      - {series: 'kube_cronjob_status_last_schedule_time{cronjob="spokewatch-enroller"}', values: 0+300x12 3600x308}
      - {series: 'kube_cronjob_status_last_successful_time{cronjob="spokewatch-enroller"}', values: 0+300x12 3600x308}
      - {series: 'spokewatch_longest_unread_seconds{instance="a"}', values: 0x320}
      - {series: 'spokewatch_longest_unread_seconds{instance="c"}', values: 0x12 0+300x308}
    promql_expr_test:
      - {expr: *firing, eval_time: 24h50m, exp_samples: []}
      - expr: *firing
        eval_time: 25h30m
        exp_samples:
          - {labels: '{alertname="SpokewatchClusterUnreadForADay"}', value: 1}
          - {labels: '{alertname="SpokewatchEnrollerFailing"}', value: 1}
          - {labels: '{alertname="SpokewatchEnrollerNotRunning"}', value: 1}

  - name: the enroller's pod has never started
    interval: 5m
    input_series:
      - {series: 'up{job="spokewatch-spoke"}', values: 1x300}
      - {series: 'up{job="spokewatch-hub-metrics"}', values: 1x300}
      - {series: 'up{job="spokewatch-watchdog-metrics"}', values: 1x300}
      - {series: 'kube_cronjob_info{cronjob="spokewatch-enroller"}', values: 1x300}
      - {series: 'kube_cronjob_status_last_schedule_time{cronjob="spokewatch-enroller"}', values: 0+300x300}
    promql_expr_test:
      - {expr: *firing, eval_time: 23h, exp_samples: []}
      - {expr: *firing, eval_time: 24h30m, exp_samples: [{labels: '{alertname="SpokewatchEnrollerFailing"}', value: 1}]}

  - name: the watchdog is gone
    interval: 1m
    input_series:
      - {series: 'up{job="spokewatch-spoke"}', values: 1x20}
      - {series: 'up{job="spokewatch-hub-metrics"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="SpokewatchWatchdogDown"}', value: 1}]}

  - name: no agent runs, and two watchdogs overlap in a rollout
    interval: 1m
    input_series:
      - {series: 'spokewatch_watchdog_stale{instance="a", kind="ClusterDeployment"}', values: 7x20}
      - {series: 'spokewatch_watchdog_stale{instance="b", kind="ClusterDeployment"}', values: 7x20}
      - {series: 'spokewatch_watchdog_stale{instance="a", kind="ManagedCluster"}', values: 0x20}
    alert_rule_test:
      - alertname: SpokewatchClustersStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, kind: ClusterDeployment}
            exp_annotations:
              summary: Nobody vouches for some clusters' labels.
              description: "ClusterDeployments that are stale: 7. Run: kubectl get ClusterDeployment -A -l spokewatch.io/state=stale"

  - name: the watchdog cannot read, and later cannot write
    interval: 1m
    input_series:
      - {series: 'spokewatch_watchdog_reads_failing', values: 1x20 0x40}
      - {series: 'spokewatch_watchdog_overdue', values: 0x30 2x30}
    promql_expr_test:
      - expr: &failing count(ALERTS{alertstate="firing", alertname="SpokewatchWatchdogFailing"})
        eval_time: 16m
        exp_samples: [{labels: '{}', value: 1}]
      - {expr: *failing, eval_time: 40m, exp_samples: []}
      - {expr: *failing, eval_time: 50m, exp_samples: [{labels: '{}', value: 1}]}

  - name: one shard has lost its leader
    interval: 1m
    input_series:
      - {series: 'up{job="spokewatch-watchdog-metrics"}', values: 1x20}
      - {series: 'up{job="spokewatch-hub-metrics", instance="a"}', values: 1x20}
      - {series: 'up{job="spokewatch-hub-metrics", instance="b"}', values: 0x20}
      - {series: 'leader_election_master_status{job="spokewatch-hub-metrics", instance="a", name="s0"}', values: 1x20}
      - {series: 'leader_election_master_status{job="spokewatch-hub-metrics", instance="c", name="s1"}', values: 0x20}
    alert_rule_test:
      - {alertname: SpokewatchAgentDown, eval_time: 20m, exp_alerts: []}
      - alertname: SpokewatchNoLeader
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, name: s1}
            exp_annotations:
              summary: Hub agents are running, but none is working.
              description: No replica holds Lease s1, so its clusters' labels are stale. The agents' logs say why.
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing", severity="warning"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="SpokewatchReplicaDown", instance="b"}', value: 1}

  - name: lasting trouble fires once for the whole fleet
    interval: 1m
    input_series:
      - {series: 'up{job="spokewatch-spoke"}', values: 1x70}
      - {series: 'up{job="spokewatch-watchdog-metrics"}', values: 1x70}
      - {series: 'up{job="spokewatch-hub-metrics"}', values: 1x70}
      - {series: 'spokewatch_clusters{instance="a", state="current"}', values: 13x70}
      - {series: 'spokewatch_clusters{instance="a", state="hibernating"}', values: 500x70}
      - {series: 'spokewatch_clusters{instance="a", state="unreachable"}', values: 2x70}
      - {series: 'spokewatch_clusters{instance="c", state="unreachable"}', values: 2x70}
      - {series: 'spokewatch_clusters{instance="a", state="unauthorized"}', values: 1x70}
      - {series: 'spokewatch_clusters{instance="c", state="unauthorized"}', values: 2x70}
      - {series: 'spokewatch_clusters_write_failing{instance="a"}', values: 1x70}
      - {series: 'spokewatch_clusters_write_failing{instance="c"}', values: 1x70}
      - {series: 'spokewatch_writes_waiting{instance="a"}', values: 40x70}
      - {series: 'spokewatch_credentials_expiring{instance="a"}', values: 0x70}
      - {series: 'spokewatch_credentials_expiring{instance="c"}', values: 2x70}
      - {series: 'spokewatch_clusters_by_zone_state{zone_state="drifted"}', values: 1x70}
      - {series: 'spokewatch_clusters_by_etcd_safety{safe_to_scale="false"}', values: 1x70}
      - {series: 'spokewatch_propagation_seconds_bucket{le="30"}', values: 0+5x70}
      - {series: 'spokewatch_propagation_seconds_bucket{le="60"}', values: 0+10x70}
      - {series: 'spokewatch_propagation_seconds_bucket{le="+Inf"}', values: 0+10x70}
      - {series: 'spokewatch_webhook_admissions_total{result="error"}', values: 0+1x70}
    alert_rule_test:
      - alertname: SpokewatchClustersUnreachable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Much of the fleet cannot be reached.
              description: "20% of the running clusters give no answer. Run: spokewatch status -A -o wide -l spokewatch.io/state=unreachable"
      - alertname: SpokewatchClustersUnreadable
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, state: unauthorized}
            exp_annotations:
              summary: Clusters cannot be read until someone acts.
              description: "Clusters that are unauthorized: 3. Run: spokewatch status -A -o wide -l spokewatch.io/state=unauthorized"
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="SpokewatchClustersUnreachable"}', value: 1}
          - {labels: '{alertname="SpokewatchClustersUnreadable"}', value: 1}
          - {labels: '{alertname="SpokewatchCredentialsExpiring"}', value: 1}
          - {labels: '{alertname="SpokewatchEtcdNotSafeToScale"}', value: 1}
          - {labels: '{alertname="SpokewatchPinDrifted"}', value: 1}
          - {labels: '{alertname="SpokewatchSlowPropagation"}', value: 1}
          - {labels: '{alertname="SpokewatchWebhookErrors"}', value: 1}
          - {labels: '{alertname="SpokewatchWriteBacklog"}', value: 1}
          - {labels: '{alertname="SpokewatchWritesFailing"}', value: 1}

  - name: a zone is down once three clusters see it, whatever their shards
    interval: 1m
    input_series:
      - {series: 'spokewatch_clusters_by_down_zone{instance="a", zone="use1-az1"}', values: 2x10}
      - {series: 'spokewatch_clusters_by_down_zone{instance="c", zone="use1-az1"}', values: _x4 1x6}
      - {series: 'spokewatch_clusters_by_down_zone{instance="a", zone="use1-az2"}', values: 2x10}
      - {series: 'spokewatch_clusters_by_down_zone{instance="a", zone="(other)"}', values: 9x10}
    alert_rule_test:
      - {alertname: SpokewatchZoneDown, eval_time: 5m, exp_alerts: []}
      - alertname: SpokewatchZoneDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, zone: use1-az1}
            exp_annotations:
              summary: Several clusters see the same zone down.
              description: "Clusters with no Ready node in use1-az1: 3. Run: spokewatch zone use1-az1 -A"

  - name: an update that stays stalled fires, and one that is only under way does not
    interval: 1m
    input_series:
      - {series: 'spokewatch_clusters_by_update_state{instance="a", update_state="control-plane"}', values: 9x90}
      - {series: 'spokewatch_clusters_by_update_state{instance="a", update_state="stalled"}', values: 1x19 0x19 1x50}
      - {series: 'spokewatch_clusters_by_update_state{instance="c", update_state="stalled"}', values: 0x39 1x50}
    alert_rule_test:
      - {alertname: SpokewatchUpdateStalled, eval_time: 69m, exp_alerts: []}
      - alertname: SpokewatchUpdateStalled
        eval_time: 71m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A cluster's update has stalled.
              description: "Stalled updates: 2. Run: spokewatch updates -A"
