apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-watchdog
  # Without this, an overlay that sets another namespace leaves the bindings behind.
  namespace: spokewatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-watchdog
rules:
  - apiGroups: [hive.openshift.io]
    resources: [clusterdeployments]
    verbs: [get, list, patch]
  # To check who is asking for /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spokewatch-watchdog
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-watchdog
subjects:
  - kind: ServiceAccount
    name: spokewatch-watchdog
    namespace: spokewatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spokewatch-watchdog
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spokewatch-watchdog
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: spokewatch-watchdog
subjects:
  - kind: ServiceAccount
    name: spokewatch-watchdog
    namespace: spokewatch
