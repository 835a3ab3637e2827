# A selector cannot say "either label", so there are two entries. A pod meets at most one of them,
# and that call applies both labels.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: spokewatch-spoke
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
webhooks:
  # A pod in the wrong zone may create a volume there for good, so these pods wait for the webhook.
  - name: enforce-zone.spokewatch.io
    failurePolicy: Fail
    namespaceSelector:
      matchExpressions:
        - { key: spokewatch.io/enforce-zone, operator: Exists }
        # The webhook's own namespace, under whatever name it is installed.
        - { key: app.kubernetes.io/name, operator: NotIn, values: [spokewatch] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [spokewatch-spoke, kube-system, kube-public, kube-node-lease, openshift]
        - { key: openshift.io/run-level, operator: NotIn, values: ["0", "1"] }
    matchConditions:
      - name: not-a-system-namespace
        expression: "!request.namespace.startsWith('openshift-') && !request.namespace.startsWith('kube-')"
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    clientConfig:
      service:
        namespace: spokewatch-spoke
        name: spokewatch-spoke
        path: /mutate-pods
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
  # An unscoped pod is better than none, so these pods do not wait.
  - name: zone-spread.spokewatch.io
    failurePolicy: Ignore
    namespaceSelector:
      matchExpressions:
        - { key: spokewatch.io/zone-spread, operator: Exists }
        - { key: spokewatch.io/enforce-zone, operator: DoesNotExist }
        # The webhook's own namespace, under whatever name it is installed.
        - { key: app.kubernetes.io/name, operator: NotIn, values: [spokewatch] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [spokewatch-spoke, kube-system, kube-public, kube-node-lease, openshift]
        - { key: openshift.io/run-level, operator: NotIn, values: ["0", "1"] }
    matchConditions:
      - name: not-a-system-namespace
        expression: "!request.namespace.startsWith('openshift-') && !request.namespace.startsWith('kube-')"
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    clientConfig:
      service:
        namespace: spokewatch-spoke
        name: spokewatch-spoke
        path: /mutate-pods
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
