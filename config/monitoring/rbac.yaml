# Prometheus scrapes as this account, which may read /metrics and nothing else. OpenShift's user
# workload monitoring does not let a ServiceMonitor send Prometheus's own token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-metrics-reader
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: spokewatch-metrics-reader
  annotations:
    kubernetes.io/service-account.name: spokewatch-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spokewatch-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-metrics-reader
subjects:
  - kind: ServiceAccount
    name: spokewatch-metrics-reader
