# Apply on the hub. On each spoke that has a pinned zone, it keeps the pods of the existing
# namespace "my-app" in that zone. The spoke must run the placement webhook.
#
# Hive renders the patch again only when this object changes, or at its periodic reapply (every two
# hours by default). A changed pinned-zone label can take that long to reach the spoke.
apiVersion: hive.openshift.io/v1
kind: SelectorSyncSet
metadata:
  name: my-app-pinned-zone
spec:
  # Without the label the template would give an empty value, which asks the spoke to choose.
  clusterDeploymentSelector:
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
