apiVersion: apps/v1
kind: Deployment
metadata:
  name: spokewatch-hub
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: hub
  template:
    metadata:
      labels:
        app.kubernetes.io/name: spokewatch
        app.kubernetes.io/component: hub
    spec:
      serviceAccountName: spokewatch-hub
      # No runAsUser: OpenShift assigns one, and elsewhere the image's applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      # Counted per revision, so that old pods do not skew a rollout. Preferred rather than
      # required, so that a hub without zones, or with one down, still runs both replicas.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: spokewatch
              app.kubernetes.io/component: hub
      # A second spread constraint would not do: on nodes with no zone, the scheduler ignores both.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: spokewatch
                    app.kubernetes.io/component: hub
      containers:
        - name: agent
          image: spokewatch
          args:
            - hub
            - --leader-elect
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
          # Sized for 1,000 clusters; docs/scale.md has the other sizes.
          resources:
            requests:
              cpu: 200m
              memory: 512Mi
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
            secretName: spokewatch-hub-metrics-tls
            optional: true
