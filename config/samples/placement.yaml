# An Open Cluster Management Placement of the 4.18 clusters that are ready for the next minor version.
# It needs the agent from config/hub-ocm, and a ManagedClusterSetBinding in its namespace.
#
# Use it only to choose where an update starts. A cluster leaves it as soon as its update begins, and in
# any outage, and then loses the ManifestWorks and Applications that were delivered through it.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: ready-for-next-minor
spec:
  predicates:
    # Predicates are ORed, so both labels belong in this one.
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            spokewatch.io/upgrade-ready: "true"
            spokewatch.io/minor-version: "4.18"
