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
      - alert: RdmaConnectionsWarn
        expr: max_over_time(cmstress_warnings[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A run from {{ $labels.instance }} to {{ $labels.host }} gave a warning"
          description: "The warning is in the log of cmstress watch."
      # From a watch with no -s.
      - alert: RdmaConnectionsAreStuck
        expr: cmstress_host_stuck > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} has RDMA connections that are stuck"
          description: "Run 'cmstress doctor' there."
      - alert: RdmaWatchIsStale
        expr: time() - cmstress_last_run_timestamp_seconds > 600
        labels:
          severity: warning
        annotations:
          summary: "cmstress watch on {{ $labels.instance }} has stopped trying {{ $labels.host }}"
      # systemd removes the metrics file when the watch stops, and so no series is left to be stale.
      - alert: RdmaWatchIsGone
        expr: >-
          group by (instance) (last_over_time(cmstress_up[7d]))
          unless group by (instance) (cmstress_up)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "cmstress watch on {{ $labels.instance }} no longer gives metrics"
      - alert: RdmaWatchIsAbsent
        expr: absent(cmstress_up) and absent(cmstress_host_up)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "No cmstress watch gives metrics"
