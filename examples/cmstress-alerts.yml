# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prometheus rules for the metrics of "cmstress watch". See cmstress-watch.service.
groups:
  - name: cmstress
    rules:
      - alert: RdmaConnectionsFail
        expr: cmstress_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "RDMA connections from {{ $labels.instance }} to {{ $labels.host }} fail"
          description: "Run 'cmstress doctor -s {{ $labels.host }}' there."
      - alert: RdmaConnectionsRetry
        expr: increase(cmstress_retries_total[15m]) > 5
        labels:
          severity: warning
        annotations:
          summary: "CM messages between {{ $labels.instance }} and {{ $labels.host }} are being lost"
      - alert: RdmaWatchIsStale
        expr: time() - cmstress_last_run_timestamp_seconds > 600
        labels:
          severity: warning
        annotations:
          summary: "cmstress watch on {{ $labels.instance }} has stopped trying {{ $labels.host }}"
