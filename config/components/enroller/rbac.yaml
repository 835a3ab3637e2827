apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-enroller
  namespace: spokewatch
  labels:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: enroller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-enroller
  labels:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: enroller
rules:
  - apiGroups: [hive.openshift.io]
    resources: [clusterdeployments]
    verbs: [get, list]
  # A cluster can opt out on its ManagedCluster too.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters]
    verbs: [get]
  # Hive's admin kubeconfigs have no fixed name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # OpenShift lets only those who may delete an object change its owner, as is needed after a restore.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [spokewatch-reader]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spokewatch-enroller
  labels:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: enroller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-enroller
subjects:
  - kind: ServiceAccount
    name: spokewatch-enroller
    namespace: spokewatch
