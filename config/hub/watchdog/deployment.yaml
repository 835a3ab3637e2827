apiVersion: apps/v1
kind: Deployment
metadata:
  name: spokewatch-watchdog
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: watchdog
  template:
    metadata:
      labels:
        app.kubernetes.io/name: spokewatch
        app.kubernetes.io/component: watchdog
    spec:
      serviceAccountName: spokewatch-watchdog
      # No runAsUser: OpenShift assigns one, and elsewhere the image's applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: watchdog
          image: spokewatch
          args:
            - watchdog
            - --metrics-bind-address=:8443
            - --metrics-secure
            - --metrics-cert-dir=/etc/spokewatch/metrics-tls
            - --health-probe-bind-address=:8081
          ports:
            - name: metrics
              containerPort: 8443
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: metrics-tls
              mountPath: /etc/spokewatch/metrics-tls
              readOnly: true
      volumes:
        # OpenShift's service CA fills this. Elsewhere the certificate is self-signed.
        - name: metrics-tls
          secret:
            secretName: spokewatch-watchdog-metrics-tls
            optional: true
