apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: spokewatch-hub
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: hub
  endpoints:
    - port: metrics
      scheme: https
      interval: 30s
      authorization:
        credentials:
          name: spokewatch-metrics-reader
          key: token
      tlsConfig:
        serverName: spokewatch-hub-metrics.spokewatch.svc
        # OpenShift puts its service CA in every namespace.
        ca:
          configMap:
            name: openshift-service-ca.crt
            key: service-ca.crt
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: spokewatch-watchdog
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: watchdog
  endpoints:
    - port: metrics
      scheme: https
      interval: 30s
      authorization:
        credentials:
          name: spokewatch-metrics-reader
          key: token
      tlsConfig:
        serverName: spokewatch-watchdog-metrics.spokewatch.svc
        # OpenShift puts its service CA in every namespace.
        ca:
          configMap:
            name: openshift-service-ca.crt
            key: service-ca.crt
