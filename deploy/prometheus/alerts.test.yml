# Each alert is checked once when quiet and once when firing.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'statehouse_stale_locks{job="s", instance="a"}', values: 0x9 1x30}
      - {series: 'statehouse_stale_locks{job="s", instance="b"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: StatehouseStaleLock, eval_time: 12m}
      - alertname: StatehouseStaleLock
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: s}
            exp_annotations:
              summary: A lock is older than stale_lock_age. Its run may have died.
  - interval: 1m
    input_series:
      - {series: 'statehouse_refused_writes_total{job="s", code="lock_gone"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: StatehouseWriteRefused, eval_time: 30m}
      - alertname: StatehouseWriteRefused
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: s, code: lock_gone}
            exp_annotations:
              summary: A state was refused and kept. It may be the only record of an apply.
  - interval: 1m
    input_series:
      - {series: 'statehouse_errors_total{job="s", code="damaged"}', values: 0x9 1x30}
      - {series: 'statehouse_errors_total{job="s", code="locked"}', values: 0+5x40}
    alert_rule_test:
      - {alertname: StatehouseFailure, eval_time: 9m}
      - alertname: StatehouseFailure
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: s, code: damaged}
            exp_annotations:
              summary: A request failed. The log has the cause.
  - interval: 1m
    input_series:
      - {series: 'statehouse_errors_total{job="s", code="database_unavailable"}', values: 0+5x40}
    alert_rule_test:
      - {alertname: StatehouseTurningAway, eval_time: 5m}
      - alertname: StatehouseTurningAway
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: s, code: database_unavailable}
            exp_annotations:
              summary: Requests keep getting 503.
  - interval: 1m
    input_series:
      - {series: 'statehouse_database_up{job="s"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: StatehouseDatabaseDown, eval_time: 11m}
      - alertname: StatehouseDatabaseDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: s}
            exp_annotations:
              summary: A replica cannot query PostgreSQL.
  - interval: 1m
    input_series:
      - {series: 'statehouse_memory_reserved_bytes{lane="large"}', values: 50x19 95x30}
      - {series: 'statehouse_memory_budget_bytes{lane="large"}', values: 100x50}
    alert_rule_test:
      - {alertname: StatehouseMemoryBudgetFull, eval_time: 25m}
      - alertname: StatehouseMemoryBudgetFull
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, lane: large}
            exp_annotations:
              summary: A lane of memory_budget is nearly full.
  - interval: 1m
    input_series:
      - {series: 'statehouse_unaudited_refusals_total{job="s"}', values: 0x9 7x30}
    alert_rule_test:
      - {alertname: StatehouseRefusalFlood, eval_time: 9m}
      - alertname: StatehouseRefusalFlood
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: s}
            exp_annotations:
              summary: A lapsed or role-less credential is past outsider_allowance. Only the log has its refusals.
  - interval: 1m
    input_series:
      - {series: 'up{job="statehouse", instance="a"}', values: 0x40}
      - {series: 'up{job="statehouse", instance="b"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: StatehouseDown, eval_time: 9m}
      - alertname: StatehouseDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica answers scrapes.
  - interval: 1m
    input_series:
      - {series: 'statehouse_job_last_success_timestamp_seconds{job="s", name="retention"}', values: 0+60x10 600x90}
    alert_rule_test:
      - {alertname: StatehouseJobStuck, eval_time: 65m}
      - alertname: StatehouseJobStuck
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, job: s, name: retention}
            exp_annotations:
              summary: A background job has not succeeded for an hour. The log has the cause.
  - interval: 1m
    input_series:
      - {series: 'statehouse_database_disk_full_total{job="s"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: StatehouseDatabaseDiskFull, eval_time: 9m}
      - alertname: StatehouseDatabaseDiskFull
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: s}
            exp_annotations:
              summary: PostgreSQL's disk is full. States can be neither written nor read.
