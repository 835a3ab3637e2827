apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: spokewatch-spoke
spec:
  groups:
    - name: spokewatch-webhook
      rules:
        - alert: SpokewatchWebhookDown
          expr: absent(up{job="spokewatch-spoke"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No replica of the placement webhook can be scraped.
            description: Pinned namespaces get no new pods while it is down. Look at the pods in namespace spokewatch-spoke.
        - alert: SpokewatchWebhookErrors
          expr: sum(rate(spokewatch_webhook_admissions_total{result="error"}[5m])) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The placement webhook keeps failing to decide on pods.
            description: Its log names the request to the API server that fails.
