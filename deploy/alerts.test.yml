# Run by `promtool test rules`. Each check lists every alert that fires at that time, so a false alarm fails too.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy fleet, callers' mistakes and old errors raise no alert
    interval: 1m
    input_series:
      - &a_is_up {series: 'up{job="sequence", instance="a"}', values: 1x30}
      - {series: 'up{job="another", instance="z"}', values: 0x30}
      - {series: 'sequence_store_fenced{job="sequence", instance="a"}', values: 0x30}
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="a", trouble="blocked"}', values: 0x30}
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="a", trouble="near_limit"}', values: 0x30}
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="a", trouble="near_last_date"}', values: 0x30}
      - {series: 'sequence_errors_total{job="sequence", instance="a", call="generate", kind="DataLost"}', values: 3x30}
      - {series: 'sequence_errors_total{job="sequence", instance="a", call="generate", kind="Config"}', values: 0x30}
      - {series: 'sequence_errors_total{job="sequence", instance="a", kind="InvalidInput"}', values: 0+50x30}
      - {series: 'sequence_http_requests_total{job="sequence", route="/v1/serials", status="200"}', values: 0+100x30}
      - {series: 'sequence_http_requests_total{job="sequence", route="/v1/serials", status="400"}', values: 0+50x30}
      - {series: 'sequence_http_requests_total{job="sequence", route="/v1/serials", status="503"}', values: 0+1x30}
      - {series: 'sequence_http_requests_total{job="sequence", route="/readyz", status="200"}', values: 0+12x30}
      - {series: 'sequence_store_trip_seconds_bucket{job="sequence", le="0.25"}', values: 0+995x30}
      - {series: 'sequence_store_trip_seconds_bucket{job="sequence", le="1"}', values: 0+1000x30}
      - {series: 'sequence_store_trip_seconds_bucket{job="sequence", le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: a fence alerts once for the fleet, until it is lifted
    interval: 1m
    input_series:
      - *a_is_up
      - {series: 'sequence_store_fenced{job="sequence", instance="a", pod="a"}', values: 0 1 1 0}
      - {series: 'sequence_store_fenced{job="sequence", instance="b", pod="b"}', values: 0 0 1 0}
    promql_expr_test:
      - expr: &firing count without (alertstate, job) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: &fenced
          - {labels: '{alertname="SequenceStoreFenced", severity="critical"}', value: 1}
      - {expr: *firing, eval_time: 2m, exp_samples: *fenced}
      - {expr: *firing, eval_time: 3m, exp_samples: []}

  - name: each trouble has its own alert, and two servers do not count a counter twice
    interval: 1m
    input_series:
      - *a_is_up
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="a", trouble="blocked"}', values: 2 0 0}
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="b", trouble="blocked"}', values: 2 0 0}
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="a", trouble="near_limit"}', values: 0 1 0}
      - {series: 'sequence_counters_in_trouble{job="sequence", instance="a", trouble="near_last_date"}', values: 0 0 1}
    alert_rule_test:
      - alertname: SequenceCounterBlocked
        eval_time: 0m
        exp_alerts:
          - exp_labels: {job: sequence, trouble: blocked, severity: critical}
            exp_annotations:
              summary: "Counters that are blocked: 2."
              description: "Run `sequence doctor` for their names. Raise each above the highest number that was issued."
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="SequenceCounterNearLimit", severity="warning", trouble="near_limit"}', value: 1}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - labels: '{alertname="SequenceCounterNearLastDate", severity="warning", trouble="near_last_date"}'
            value: 1

  - name: the first error that needs a person alerts, for ten minutes
    interval: 1m
    input_series:
      - *a_is_up
      - {series: 'sequence_errors_total{job="sequence", instance="a", call="generate", kind="DataLost"}', values: 0 1x20}
      - {series: 'sequence_errors_total{job="sequence", instance="a", kind="Exhausted"}', values: 0 1x20}
      - {series: 'sequence_errors_total{job="sequence", instance="a", kind="Config"}', values: 0 1x20}
      - {series: 'sequence_errors_total{job="sequence", instance="a", kind="Unexpected"}', values: 0 1x20}
      - {series: 'sequence_errors_total{job="sequence", instance="a", kind="Unavailable"}', values: 0 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: &errors
          - {labels: '{alertname="SequenceDrawsRefused", severity="critical", kind="DataLost"}', value: 1}
          - {labels: '{alertname="SequenceDrawsRefused", severity="critical", kind="Exhausted"}', value: 1}
          - {labels: '{alertname="SequenceUnexpectedErrors", severity="warning", kind="Config"}', value: 1}
          - {labels: '{alertname="SequenceUnexpectedErrors", severity="warning", kind="Unexpected"}', value: 1}
      - {expr: *firing, eval_time: 9m, exp_samples: *errors}
      - {expr: *firing, eval_time: 12m, exp_samples: []}

  - name: failing calls, failing probes and a slow store alert only when they last
    interval: 1m
    input_series:
      - *a_is_up
      - {series: 'sequence_http_requests_total{job="sequence", route="/v1/serials", status="200"}', values: 0+90x30}
      - {series: 'sequence_http_requests_total{job="sequence", route="/v1/serials", status="503"}', values: 0+10x30}
      - {series: 'sequence_http_requests_total{job="sequence", route="/healthz", status="200"}', values: 0+900x30}
      - series: 'sequence_http_requests_total{job="sequence", instance="a", route="/readyz", status="503"}'
        values: 0+12x30
      - {series: 'sequence_store_trip_seconds_bucket{job="sequence", le="0.25"}', values: 0+980x30}
      - {series: 'sequence_store_trip_seconds_bucket{job="sequence", le="1"}', values: 0+1000x30}
      - {series: 'sequence_store_trip_seconds_bucket{job="sequence", le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - &failing {labels: '{alertname="SequenceCallsFailing", severity="critical"}', value: 1}
          - &not_ready {labels: '{alertname="SequenceNotReady", severity="critical", instance="a"}', value: 1}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - *failing
          - *not_ready
          - {labels: '{alertname="SequenceStoreSlow", severity="warning"}', value: 1}

  - name: one server down is a warning, and none left is critical
    interval: 1m
    input_series:
      - {series: 'up{job="sequence", instance="a"}', values: 1x9 stale}
      - {series: 'up{job="sequence", instance="b"}', values: 0x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="SequenceInstanceDown", severity="warning", instance="b"}', value: 1}
      - {expr: *firing, eval_time: 11m, exp_samples: []}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="SequenceDown", severity="critical"}', value: 1}
