# The account that Prometheus scrapes the webhook as.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-spoke-metrics-reader
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: spokewatch-spoke-metrics-reader
  annotations:
    kubernetes.io/service-account.name: spokewatch-spoke-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-spoke-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spokewatch-spoke-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-spoke-metrics-reader
subjects:
  - kind: ServiceAccount
    name: spokewatch-spoke-metrics-reader
