# The serving certificate is signed by a long-lived CA. Were it self-signed, each renewal would
# change what the API server trusts before the pods had the new files.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: spokewatch-spoke-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: spokewatch-spoke-ca
spec:
  isCA: true
  commonName: spokewatch-spoke-ca
  duration: 87600h
  secretName: spokewatch-spoke-ca
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: spokewatch-spoke-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: spokewatch-spoke-ca
spec:
  ca:
    secretName: spokewatch-spoke-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: spokewatch-spoke
spec:
  dnsNames:
    - spokewatch-spoke.spokewatch-spoke.svc
  secretName: spokewatch-spoke-tls
  issuerRef:
    name: spokewatch-spoke-ca
