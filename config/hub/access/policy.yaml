# RBAC cannot limit a patch to some fields. This policy does, for the agent and the watchdog alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: spokewatch
spec:
  failurePolicy: Fail
  # The defaults are spelled out, or each `kubectl apply` would report a change.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [hive.openshift.io]
        apiVersions: ["*"]
        resources: [clusterdeployments]
        operations: [UPDATE]
        scope: "*"
      - apiGroups: [cluster.open-cluster-management.io]
        apiVersions: ["*"]
        resources: [managedclusters]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    # Any namespace matches, since an overlay that sets another cannot change this text.
    - name: only-spokewatch
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:spokewatch-(hub|watchdog)$')
  variables:
    - name: isWatchdog
      expression: request.userInfo.username.endsWith(':spokewatch-watchdog')
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: oldObject.metadata.?labels.orValue({})
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    # The keys that the request adds, changes or removes.
    - name: changedLabels
      expression: >-
        variables.labels.filter(k, !(k in variables.oldLabels) || variables.labels[k] != variables.oldLabels[k]) +
        variables.oldLabels.filter(k, !(k in variables.labels))
    - name: changedAnnotations
      expression: >-
        variables.annotations.filter(k, !(k in variables.oldAnnotations) || variables.annotations[k] != variables.oldAnnotations[k]) +
        variables.oldAnnotations.filter(k, !(k in variables.annotations))
    - name: foreignLabels
      expression: >-
        variables.changedLabels.filter(k, !(
          k.startsWith('spokewatch.io/') || k.startsWith('zone.spokewatch.io/') ||
          k.startsWith('zone-id.spokewatch.io/') || k.startsWith('cause.spokewatch.io/') ||
          k == 'hive.openshift.io/minor-version-upgrade-unavailable'))
    - name: foreignAnnotations
      expression: >-
        variables.changedAnnotations.filter(k, !(k in
          ['spokewatch.io/report', 'spokewatch.io/resynced', 'hive.openshift.io/minor-version-upgrade-unavailable']))
    - name: staleLabels
      expression: >-
        {'spokewatch.io/state': 'stale', 'spokewatch.io/upgrade-ready': 'unknown',
         'spokewatch.io/patch-ready': 'unknown', 'spokewatch.io/replace-ready': 'unknown'}
  validations:
    - expression: object.?spec.orValue({}) == oldObject.?spec.orValue({})
      message: spokewatch may not change the spec
      reason: Forbidden
    - expression: >-
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
        object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([]) &&
        object.metadata.?generateName.orValue('') == oldObject.metadata.?generateName.orValue('')
      message: spokewatch may not change finalizers, ownerReferences or generateName
      reason: Forbidden
    - expression: size(variables.foreignLabels) == 0
      messageExpression: "'spokewatch may not change label ' + string(variables.foreignLabels[0])"
      reason: Forbidden
    - expression: size(variables.foreignAnnotations) == 0
      messageExpression: "'spokewatch may not change annotation ' + string(variables.foreignAnnotations[0])"
      reason: Forbidden
    - expression: >-
        !variables.isWatchdog ||
        variables.changedAnnotations.all(k, k == 'spokewatch.io/report') &&
        variables.changedLabels.all(k, k in variables.staleLabels && k in variables.labels && variables.labels[k] == variables.staleLabels[k])
      message: the watchdog may only mark a cluster stale
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: spokewatch
spec:
  policyName: spokewatch
  validationActions: [Deny]
