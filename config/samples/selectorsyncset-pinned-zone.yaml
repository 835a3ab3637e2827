# Apply on the hub, and label each ClusterDeployment whose spoke has the namespace "my-app" with
# example.com/my-app=true. If such a cluster has a pinned zone, the namespace's pods are kept in it.
# The spoke must run the placement webhook.
#
# Hive renders the patch again only when this object changes, or at its periodic reapply (every two
# hours by default). A changed pinned-zone label can take that long to reach the spoke.
apiVersion: hive.openshift.io/v1
kind: SelectorSyncSet
metadata:
  name: my-app-pinned-zone
spec:
  clusterDeploymentSelector:
    # A patch fails for good on a spoke that lacks the namespace, so each cluster opts in. Use a key
    # of your own: the agent removes labels under spokewatch.io/ that it did not set.
    matchLabels:
      example.com/my-app: "true"
    # Without this label the template would give an empty value, which asks the spoke to choose.
    matchExpressions:
      - key: spokewatch.io/pinned-zone
        operator: Exists
  # Never list the Namespace under "resources" with resourceApplyMode: Sync. A cluster whose pin is
  # released stops matching, and Hive would then delete the namespace with everything in it.
  resourceApplyMode: Upsert
  enablePatchTemplates: true
  patches:
    - apiVersion: v1
      kind: Namespace
      name: my-app
      patchType: merge
      patch: |-
        {"metadata": {"labels": {"spokewatch.io/enforce-zone": "{{ fromCDLabel "spokewatch.io/pinned-zone" }}"}}}
