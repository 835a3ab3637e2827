# Also follows the ManagedClusters that have no ClusterDeployment. It needs the components mirror,
# for the rights, and credentials-secret.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/component=hub
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --managed-clusters
  # The enroller, if it is listed before this component, enrols them too.
  - target:
      kind: ClusterRole
      name: spokewatch-enroller
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [cluster.open-cluster-management.io]
          resources: [managedclusters]
          verbs: [list]
      - op: add
        path: /rules/-
        value:
          apiGroups: [authentication.open-cluster-management.io]
          resources: [managedserviceaccounts]
          resourceNames: [spokewatch-reader]
          verbs: [get, create, patch]
      - op: add
        path: /rules/-
        value:
          apiGroups: [rbac.open-cluster-management.io]
          resources: [clusterpermissions]
          resourceNames: [spokewatch-managed-reader]
          verbs: [get, create, patch]
