apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-spoke
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-spoke
rules:
  # Read the opt-in labels, and store a pin.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # Choose a zone that suits a namespace's pods and volumes, and check a pod's volumes against it.
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  # Learn the selector of a pod's Deployment.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # Check who is asking for /metrics.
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
  name: spokewatch-spoke
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-spoke
subjects:
  - kind: ServiceAccount
    name: spokewatch-spoke
