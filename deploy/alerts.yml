# Prometheus alert rules for `sequence serve`. alerts.test.yml tests them.
#
# Scrape each server, not a load balancer, in a job named "sequence":
#   - job_name: sequence
#     authorization:
#       credentials_file: /etc/prometheus/sequence-token
#     static_configs:
#       - targets: ["127.0.0.1:7070"]
#
# Every server reports the state of the same store, so those rules drop `instance` and `pod` to alert once.
groups:
  - name: sequence
    rules:
      - alert: SequenceStoreFenced
        expr: max without (instance, pod) (sequence_store_fenced) > 0
        labels:
          severity: critical
        annotations:
          summary: "The store is fenced, and refuses every draw."
          description: "It may have been restored from a backup. Run `sequence doctor`, then `sequence resume` with a safe margin."

      - alert: SequenceCounterBlocked
        expr: max without (instance, pod) (sequence_counters_in_trouble{trouble="blocked"}) > 0
        labels:
          severity: critical
        annotations:
          summary: "Counters that are blocked: {{ $value }}."
          description: "Run `sequence doctor` for their names. Raise each above the highest number that was issued."

      - alert: SequenceCounterNearLimit
        expr: max without (instance, pod) (sequence_counters_in_trouble{trouble="near_limit"}) > 0
        labels:
          severity: warning
        annotations:
          summary: "Counters that are near their last number: {{ $value }}."
          description: "Run `sequence doctor` for their names, and give each module more room."

      - alert: SequenceCounterNearLastDate
        expr: max without (instance, pod) (sequence_counters_in_trouble{trouble="near_last_date"}) > 0
        labels:
          severity: warning
        annotations:
          summary: "Counters that are near their last date: {{ $value }}."
          description: "Run `sequence doctor` for their names, and give each module a later `valid_until`."

      # One error is enough. The counters start at 0, so the first error shows as an increase.
      - alert: SequenceDrawsRefused
        expr: sum without (instance, pod, call) (increase(sequence_errors_total{kind=~"DataLost|Exhausted"}[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "A draw was refused with {{ $labels.kind }}."
          description: "This does not pass by itself. The server's log names the module."

      - alert: SequenceUnexpectedErrors
        expr: sum without (instance, pod, call) (increase(sequence_errors_total{kind=~"Config|Unexpected"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A draw failed with {{ $labels.kind }}."
          description: "The settings and the store may disagree. The server's log gives the cause."

      - alert: SequenceCallsFailing
        expr: |
          sum without (instance, pod, route, status) (rate(sequence_http_requests_total{route=~"/v1/.*", status=~"5.."}[2m]))
            / sum without (instance, pod, route, status) (rate(sequence_http_requests_total{route=~"/v1/.*"}[2m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "More than 5% of calls fail."
          description: "The store is down or slow, or the servers are overloaded. Read the server's log."

      # A load balancer sends no calls to a server that is not ready, so only its probes show the failure.
      - alert: SequenceNotReady
        expr: sum without (route, status) (rate(sequence_http_requests_total{route="/readyz", status="503"}[2m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is running, but cannot draw."
          description: "Its readiness probe fails. Run `sequence doctor` with the server's settings."

      - alert: SequenceStoreSlow
        expr: histogram_quantile(0.99, sum without (instance, pod) (rate(sequence_store_trip_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "More than 1% of requests to the store take over 250 ms."
          description: "Check the store's load, its disk and the network."

      - alert: SequenceInstanceDown
        expr: up{job="sequence"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}."
          description: "The server is down, or it refuses Prometheus's token."

      - alert: SequenceDown
        expr: absent(up{job="sequence"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Prometheus can scrape no server."
          description: "Every server is down or gone, or Prometheus's token is refused."
