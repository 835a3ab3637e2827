# An Open Cluster Management Placement of the 4.18 clusters that can take the next minor version.
# It needs the agent from config/hub-ocm, and a ManagedClusterSetBinding in its namespace.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: ready-for-next-minor
spec:
  predicates:
    # Predicates are ORed, so all three labels belong in this one.
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            # Facts outlive an outage. Without this, an unreachable cluster would still be chosen.
            spokewatch.io/state: current
            spokewatch.io/upgradeable: "true"
            spokewatch.io/minor-version: "4.18"
