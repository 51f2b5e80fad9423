# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# promtool's tests of examples/cmstress-alerts.yml.
rule_files: [cmstress-alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy watch fires nothing
    interval: 1m
    input_series:
      - {series: 'cmstress_up{instance="a",host="h"}', values: 1x40}
      - {series: 'cmstress_warnings{instance="a",host="h"}', values: 0x40}
      - {series: 'cmstress_last_run_timestamp_seconds{instance="a",host="h"}', values: 0+60x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: one of two watches stops, and its file goes
    interval: 1m
    input_series:
      - {series: 'cmstress_up{instance="a",host="h"}', values: 1x10 stale}
      - {series: 'cmstress_up{instance="b",host="h"}', values: 1x40}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="RdmaWatchIsGone",alertstate="firing",instance="a",severity="warning"}'
            value: 1
  - name: a watch is killed, and its file stays
    interval: 1m
    input_series:
      - {series: 'cmstress_up{instance="a",host="h"}', values: 1x40}
      - {series: 'cmstress_last_run_timestamp_seconds{instance="a",host="h"}', values: 0+60x10 600x30}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="RdmaWatchIsStale",alertstate="firing",host="h",instance="a",severity="warning"}'
            value: 1
  - name: no watch has ever run
    interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x40}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="RdmaWatchIsAbsent",alertstate="firing",severity="warning"}'
            value: 1
  - name: one run gives a warning
    interval: 1m
    input_series:
      - {series: 'cmstress_up{instance="a",host="h"}', values: 1x40}
      - {series: 'cmstress_warnings{instance="a",host="h"}', values: 0x24 1 0x15}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="RdmaConnectionsWarn",alertstate="firing",host="h",instance="a",severity="warning"}'
            value: 1
