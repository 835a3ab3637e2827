apiVersion: v1
kind: ServiceAccount
metadata:
  name: spokewatch-hub
  namespace: spokewatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spokewatch-hub
rules:
  - apiGroups: [hive.openshift.io]
    resources: [clusterdeployments]
    verbs: [get, list, watch, patch]
  # Hive's kubeconfig and install-config Secrets have no fixed name, so the agent lists and watches
  # all Secrets' metadata, and gets those that a ClusterDeployment names. The component
  # credentials-secret narrows this rule to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [extensions.hive.openshift.io]
    resources: [agentclusterinstalls]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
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
  name: spokewatch-hub
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spokewatch-hub
subjects:
  - kind: ServiceAccount
    name: spokewatch-hub
    namespace: spokewatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spokewatch-hub-leader-election
  namespace: spokewatch
rules:
  # The agent lists the other agents' Leases to warn of scopes that overlap.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spokewatch-hub-leader-election
  namespace: spokewatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: spokewatch-hub-leader-election
subjects:
  - kind: ServiceAccount
    name: spokewatch-hub
    namespace: spokewatch
