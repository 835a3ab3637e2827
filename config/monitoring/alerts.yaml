# A standby reports zero clusters and each shard's leader reports its own, so every rule on the agent's metrics sums.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: spokewatch-hub
spec:
  groups:
    - name: spokewatch-agent
      rules:
        - alert: SpokewatchAgentDown
          expr: absent(up{job="spokewatch-hub-metrics"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No hub agent can be scraped.
            description: Nobody reads the clusters, and the watchdog will mark them stale. Look at the pods in namespace spokewatch.
        - alert: SpokewatchReplicaDown
          expr: up{job="spokewatch-hub-metrics"} == 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A replica of the hub agent cannot be scraped.
            description: The replica at {{ $labels.instance }} does not answer. Its shard has no standby, or no agent at all.
        - alert: SpokewatchNoLeader
          expr: max by (name) (leader_election_master_status{job="spokewatch-hub-metrics"}) == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Hub agents are running, but none is working.
            description: No replica holds Lease {{ $labels.name }}, so its clusters' labels are stale. The agents' logs say why.
        - alert: SpokewatchWritesFailing
          expr: sum(spokewatch_clusters_write_failing) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The hub does not accept the agent's patches.
            description: "Clusters with out-of-date labels: {{ $value }}. The agent's log gives the hub's reason."
        # At the default 20 writes a second, a first run over 5,000 clusters ends well within this.
        - alert: SpokewatchWriteBacklog
          expr: sum(spokewatch_writes_waiting) > 0
          for: 20m
          labels:
            severity: warning
          annotations:
            summary: The fleet changes faster than the agent may write.
            description: "Patches in line: {{ $value }}. Find what keeps changing, or raise --write-qps."
        # A flapping cluster is held to one write in 15 s on purpose, so the bar is above that.
        - alert: SpokewatchSlowPropagation
          expr: histogram_quantile(0.9, sum by (le) (rate(spokewatch_propagation_seconds_bucket[10m]))) > 30
          for: 20m
          labels:
            severity: warning
          annotations:
            summary: Changes on spokes are slow to become labels.
            description: One change in ten takes more than 30 s. Check throttling and the hub's API server.
    # The watchdog sees the whole hub, and is there when no agent is.
    - name: spokewatch-watchdog
      rules:
        - alert: SpokewatchClustersStale
          expr: max by (kind) (spokewatch_watchdog_stale) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Nobody vouches for some clusters' labels.
            description: "{{ $labels.kind }}s that are stale: {{ $value }}. Run: kubectl get {{ $labels.kind }} -A -l spokewatch.io/state=stale"
        - alert: SpokewatchWatchdogDown
          expr: absent(up{job="spokewatch-watchdog-metrics"} == 1)
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The watchdog cannot be scraped.
            description: If an agent stops now, its clusters stay current. Look at Deployment spokewatch-watchdog in namespace spokewatch.
        - alert: SpokewatchWatchdogFailing
          expr: max(spokewatch_watchdog_reads_failing + spokewatch_watchdog_overdue) > 0
          for: 15m
          labels:
            severity: critical
          annotations:
            summary: The watchdog cannot read the hub, or cannot mark clusters stale.
            description: Clusters that no agent covers may still say current. The watchdog's log gives the hub's reason.
    # The enroller serves no port, so these rest on kube-state-metrics. They are silent on a hub without the CronJob.
    - name: spokewatch-enroller
      rules:
        - alert: SpokewatchEnrollerNotRunning
          expr: time() - max(kube_cronjob_status_last_schedule_time{cronjob="spokewatch-enroller"}) > 86400
          labels:
            severity: warning
          annotations:
            summary: The enroller has not run for a day.
            description: New clusters are not read, and no token is renewed. See whether CronJob spokewatch-enroller is suspended.
        # The second half is for a CronJob that has never succeeded.
        - alert: SpokewatchEnrollerFailing
          expr: |
            time() - max(kube_cronjob_status_last_successful_time{cronjob="spokewatch-enroller"}) > 86400
              or (max(kube_cronjob_info{cronjob="spokewatch-enroller"}) and max(kube_cronjob_info{cronjob="spokewatch-enroller"} offset 1d)
                unless max(kube_cronjob_status_last_successful_time{cronjob="spokewatch-enroller"}))
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: No run of the enroller has succeeded for a day.
            description: Its pod cannot start, or some cluster cannot be enrolled. Read the log of the last Job of CronJob spokewatch-enroller.
    - name: spokewatch-fleet
      rules:
        - alert: SpokewatchClustersUnreachable
          expr: |
            sum(spokewatch_clusters{state="unreachable"})
              / sum(spokewatch_clusters{state=~"current|partial|unreachable|unauthorized"}) > 0.1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Much of the fleet cannot be reached.
            description: "{{ $value | humanizePercentage }} of the running clusters give no answer. Run: spokewatch status -A -o wide -l spokewatch.io/state=unreachable"
        - alert: SpokewatchClustersUnreadable
          expr: sum by (state) (spokewatch_clusters{state=~"partial|unauthorized|misconfigured"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: Clusters cannot be read until someone acts.
            description: "Clusters that are {{ $labels.state }}: {{ $value }}. Run: spokewatch status -A -o wide -l spokewatch.io/state={{ $labels.state }}"
        - alert: SpokewatchClusterUnreadForADay
          expr: max(spokewatch_longest_unread_seconds) > 86400
          labels:
            severity: warning
          annotations:
            summary: A cluster has not been read for over a day.
            description: "Run: spokewatch status -A -o wide -l 'spokewatch.io/state in (unreachable,unauthorized,misconfigured,partial)'"
        - alert: SpokewatchCredentialsExpiring
          expr: sum(spokewatch_credentials_expiring) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The agent's credentials for some clusters are near their end.
            description: "Clusters: {{ $value }}. spokewatch status -A names them, and the status of each says how to renew them."
        # One cluster can lose a zone's nodes by itself. Three at once point to the zone.
        - alert: SpokewatchZoneDown
          expr: sum by (zone) (spokewatch_clusters_by_down_zone{zone!="(other)"}) >= 3
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: Several clusters see the same zone down.
            description: "Clusters with no Ready node in {{ $labels.zone }}: {{ $value }}. Run: spokewatch zone {{ $labels.zone }} -A"
        # Operators are degraded for some minutes in many an update that goes well.
        - alert: SpokewatchUpdateStalled
          expr: sum(spokewatch_clusters_by_update_state{update_state="stalled"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: A cluster's update has stalled.
            description: "Stalled updates: {{ $value }}. Run: spokewatch updates -A"
        - alert: SpokewatchPinDrifted
          expr: sum(spokewatch_clusters_by_zone_state{zone_state="drifted"}) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: A control plane has left its pinned zone.
            description: "Run: spokewatch status -A -l spokewatch.io/zone-state=drifted"
        - alert: SpokewatchEtcdNotSafeToScale
          expr: sum(spokewatch_clusters_by_etcd_safety{safe_to_scale="false"}) > 0
          for: 1h
          labels:
            severity: info
          annotations:
            summary: A cluster's etcd had no member to spare when it was last read.
            description: "Run: spokewatch status -A -o wide -l spokewatch.io/etcd-safe-to-scale=false"
