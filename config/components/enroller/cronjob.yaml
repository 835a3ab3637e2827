apiVersion: batch/v1
kind: CronJob
metadata:
  name: spokewatch-enroller
  namespace: spokewatch
  labels:
    app.kubernetes.io/name: spokewatch
    app.kubernetes.io/component: enroller
spec:
  schedule: "*/10 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      # A pod that never starts would otherwise hold back every later run.
      activeDeadlineSeconds: 1800
      # A failed Job that stayed would keep the hub's own KubeJobFailed alert firing.
      ttlSecondsAfterFinished: 840
      template:
        metadata:
          labels:
            app.kubernetes.io/name: spokewatch
            app.kubernetes.io/component: enroller
        spec:
          serviceAccountName: spokewatch-enroller
          restartPolicy: Never
          # No runAsUser: OpenShift assigns one, and elsewhere the image's applies.
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: enroller
              image: spokewatch
              args:
                - enroll
                - --all-namespaces
                - --if-needed
              resources:
                requests:
                  cpu: 100m
                  memory: 128Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
