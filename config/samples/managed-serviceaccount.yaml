# A read-only account on one managed cluster, whose token Open Cluster Management keeps and rotates
# in Secret spokewatch-reader. Apply it on the hub, in that cluster's namespace. It needs the
# managed-serviceaccount add-on and the cluster-permission controller.
apiVersion: authentication.open-cluster-management.io/v1beta1
kind: ManagedServiceAccount
metadata:
  name: spokewatch-reader
spec:
  rotation:
    validity: 2160h
---
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  # The spoke's ClusterRole and binding take this name, so it differs from that of enroll's.
  name: spokewatch-managed-reader
spec:
  clusterRole:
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
  clusterRoleBinding:
    subject:
      apiGroup: authentication.open-cluster-management.io
      kind: ManagedServiceAccount
      name: spokewatch-reader
