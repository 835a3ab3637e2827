apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: spokewatch-enroller
  labels:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: enroller
spec:
  policyName: spokewatch-enroller
  validationActions: [Deny]
---
# A Secret of another type would be filled with any service account's token, and a ClusterPermission
# with other rules would give away its spoke. RBAC can limit neither.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: spokewatch-enroller
  labels:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: enroller
spec:
  failurePolicy: Fail
  # The defaults are spelled out, or each `kubectl apply` would report a change.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
        operations: [CREATE, UPDATE]
        scope: "*"
      - apiGroups: [rbac.open-cluster-management.io]
        apiVersions: ["*"]
        resources: [clusterpermissions]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    # Any namespace matches, since an overlay that sets another cannot change this text.
    - name: only-the-enroller
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:spokewatch-enroller$')
  validations:
    - expression: request.resource.resource != 'secrets' || object.metadata.name == 'spokewatch-reader' && dyn(object).type == 'Opaque'
      message: the enroller may write only Secrets named spokewatch-reader, of type Opaque
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'clusterpermissions' ||
        object.metadata.name == 'spokewatch-managed-reader' && dyn(object).spec == variables.permission
      message: the enroller may grant only the rights that this release reads with
      reason: Forbidden
  variables:
    # The rest of this file is written by: go test ./spoke/account -update
    - name: permission
      expression: |-
        {
          "clusterRole": dyn({
            "rules": dyn([
              {"verbs":["list","watch"],"apiGroups":["config.openshift.io"],"resources":["clusterversions"]},
              {"verbs":["list","watch"],"apiGroups":[""],"resources":["nodes"]},
              {"verbs":["list","watch"],"apiGroups":["operator.openshift.io"],"resources":["etcds"]},
              {"verbs":["get"],"apiGroups":["config.openshift.io"],"resources":["infrastructures"],"resourceNames":["cluster"]},
              {"verbs":["get"],"apiGroups":[""],"resources":["namespaces"],"resourceNames":["openshift-etcd"]},
              {"verbs":["list","watch"],"apiGroups":["config.openshift.io"],"resources":["clusteroperators"]},
              {"verbs":["list","watch"],"apiGroups":["machineconfiguration.openshift.io"],"resources":["machineconfigpools"]},
              {"verbs":["get"],"apiGroups":[""],"resources":["configmaps"],"resourceNames":["admin-gates","admin-acks"]},
              {"verbs":["list"],"apiGroups":["policy"],"resources":["poddisruptionbudgets"]},
              {"verbs":["list"],"apiGroups":[""],"resources":["pods"]},
              {"verbs":["list"],"apiGroups":["kubevirt.io"],"resources":["virtualmachineinstances"]},
              {"verbs":["get"],"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"resourceNames":["strimzi-drain-cleaner"]},
              {"verbs":["get","list"],"apiGroups":["apiserver.openshift.io"],"resources":["apirequestcounts"]},
              {"verbs":["get"],"nonResourceURLs":["/version"]},
              {"verbs":["get"],"apiGroups":["coordination.k8s.io"],"resources":["leases"],"resourceNames":["version"]},
              {"verbs":["get"],"apiGroups":["operator.openshift.io"],"resources":["kubeapiservers"],"resourceNames":["cluster"]},
              {"verbs":["list"],"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"]},
              {"verbs":["list"],"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"]},
              {"verbs":["get"],"apiGroups":[""],"resources":["configmaps"],"resourceNames":["etcd-endpoints"]},
              {"verbs":["get"],"apiGroups":["route.openshift.io"],"resources":["routes"],"resourceNames":["thanos-querier"]},
              {"verbs":["get"],"apiGroups":[""],"resources":["configmaps"],"resourceNames":["default-ingress-cert"]},
              {"verbs":["get"],"apiGroups":["monitoring.coreos.com"],"resources":["prometheuses/api"],"resourceNames":["k8s"]}
            ])
          }),
          "clusterRoleBinding": dyn({
            "subject": dyn({
              "apiGroup": dyn("authentication.open-cluster-management.io"),
              "kind": dyn("ManagedServiceAccount"),
              "name": dyn("spokewatch-reader")
            })
          })
        }
