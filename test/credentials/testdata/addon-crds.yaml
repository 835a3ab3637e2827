# Stand-ins for the CRDs of two Open Cluster Management add-ons. They accept any spec.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedserviceaccounts.authentication.open-cluster-management.io
spec:
  group: authentication.open-cluster-management.io
  scope: Namespaced
  names: {kind: ManagedServiceAccount, plural: managedserviceaccounts}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpermissions.rbac.open-cluster-management.io
spec:
  group: rbac.open-cluster-management.io
  scope: Namespaced
  names: {kind: ClusterPermission, plural: clusterpermissions}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
