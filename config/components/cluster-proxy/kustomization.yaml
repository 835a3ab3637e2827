# Reads the ManagedClusters that the hub cannot dial through the cluster-proxy of Advanced Cluster
# Management. It needs the component managed-clusters.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/component=hub
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --cluster-proxy=https://cluster-proxy-addon-user.multicluster-engine.svc:9092
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --cluster-proxy-ca=/etc/spokewatch/service-ca/service-ca.crt
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value:
          name: service-ca
          mountPath: /etc/spokewatch/service-ca
          readOnly: true
      # OpenShift keeps this ConfigMap in every namespace.
      - op: add
        path: /spec/template/spec/volumes/-
        value:
          name: service-ca
          configMap:
            name: openshift-service-ca.crt
