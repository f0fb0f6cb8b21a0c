groups:
  - name: statehouse
    rules:
      - alert: StatehouseStaleLock
        # Every replica counts the same locks.
        expr: max by (job) (statehouse_stale_locks) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A lock is older than stale_lock_age. Its run may have died.
      - alert: StatehouseWriteRefused
        expr: sum by (job, code) (increase(statehouse_refused_writes_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A state was refused and kept. It may be the only record of an apply.
      - alert: StatehouseFailure
        expr: sum by (job, code) (increase(statehouse_errors_total{code=~"internal|damaged"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A request failed. The log has the cause.
      - alert: StatehouseTurningAway
        expr: sum by (job, code) (rate(statehouse_errors_total{code=~"busy|.*_unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Requests keep getting 503.
      - alert: StatehouseDatabaseDown
        expr: statehouse_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot query PostgreSQL.
      - alert: StatehouseDatabaseDiskFull
        expr: sum by (job) (increase(statehouse_database_disk_full_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: PostgreSQL's disk is full. States can be neither written nor read.
      - alert: StatehouseMemoryBudgetFull
        expr: statehouse_memory_reserved_bytes / statehouse_memory_budget_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A lane of memory_budget is nearly full.
      - alert: StatehouseRefusalFlood
        expr: sum by (job) (increase(statehouse_unaudited_refusals_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A lapsed or role-less credential is past outsider_allowance. Only the log has its refusals.
      - alert: StatehouseJobStuck
        # The rarest jobs run every ten minutes.
        expr: time() - statehouse_job_last_success_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: A background job has not succeeded for an hour. The log has the cause.
      - alert: StatehouseDown
        expr: absent(up{job="statehouse"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers scrapes.
