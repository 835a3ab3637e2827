apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: spokewatch-spoke
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: spoke
  endpoints:
    - port: metrics
      scheme: https
      interval: 30s
      authorization:
        credentials:
          name: spokewatch-spoke-metrics-reader
          key: token
      tlsConfig:
        serverName: spokewatch-spoke.spokewatch-spoke.svc
        # OpenShift puts its service CA in every namespace.
        ca:
          configMap:
            name: openshift-service-ca.crt
            key: service-ca.crt
