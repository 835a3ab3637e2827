apiVersion: v1
kind: Service
metadata:
  name: spokewatch-spoke
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: spokewatch-spoke-tls
spec:
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8443
      targetPort: metrics
