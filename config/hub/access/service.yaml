apiVersion: v1
kind: Service
metadata:
  name: spokewatch-hub-metrics
  namespace: spokewatch
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: spokewatch-hub-metrics-tls
spec:
  selector:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: hub
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
