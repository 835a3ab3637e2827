apiVersion: apps/v1
kind: Deployment
metadata:
  name: spokewatch-spoke
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        openshift.io/required-scc: restricted-v2
    spec:
      serviceAccountName: spokewatch-spoke
      # Pinned namespaces get no new pods while every replica is down.
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      # Preferences, so that a single node or a cluster without zones still runs both replicas.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: spokewatch
                    app.kubernetes.io/component: spoke
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: spokewatch
                    app.kubernetes.io/component: spoke
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: webhook
          image: spokewatch
          args:
            - spoke
            - --webhook-bind-address=:9443
            - --cert-dir=/etc/spokewatch/tls
            - --metrics-bind-address=:8443
            - --metrics-secure
            - --metrics-cert-dir=/etc/spokewatch/tls
            - --health-probe-bind-address=:8081
            - --shutdown-delay=5s
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8443
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: tls
              mountPath: /etc/spokewatch/tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: spokewatch-spoke-tls
