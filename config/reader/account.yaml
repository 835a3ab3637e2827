# All that `spokewatch enroll` puts on a spoke, for review or for applying by other means.
apiVersion: v1
kind: Namespace
metadata:
  name: spokewatch-reader
  labels:
    app.kubernetes.io/name: spokewatch
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-reader
  namespace: spokewatch-reader
  labels:
    app.kubernetes.io/name: spokewatch
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-reader
  labels:
    app.kubernetes.io/name: spokewatch
rules:
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [etcds]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    resourceNames: [cluster]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [openshift-etcd]
    verbs: [get]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    verbs: [list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [strimzi-drain-cleaner]
    verbs: [get]
  - apiGroups: [apiserver.openshift.io]
    resources: [apirequestcounts]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [admin-gates, admin-acks]
    verbs: [get]
  - nonResourceURLs: [/version]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [version]
    verbs: [get]
  - apiGroups: [operator.openshift.io]
    resources: [kubeapiservers]
    resourceNames: [cluster]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [etcd-endpoints]
    verbs: [get]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    resourceNames: [thanos-querier]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [default-ingress-cert]
    verbs: [get]
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheuses/api]
    resourceNames: [k8s]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spokewatch-reader
  labels:
    app.kubernetes.io/name: spokewatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-reader
subjects:
  - kind: ServiceAccount
    name: spokewatch-reader
    namespace: spokewatch-reader
