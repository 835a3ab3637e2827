apiVersion: v1
kind: Service
metadata:
  name: spokewatch-watchdog-metrics
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: spokewatch-watchdog-metrics-tls
spec:
  selector:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: watchdog
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
