# Prometheus alert rules. Every controller reports the same gauges, so they are read with `max`.
groups:
  - name: snodo
    rules:
      - alert: SnodoControllerAbsent
        expr: absent(snodo_database_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No snodo controller is reporting metrics
          description: Look at the controllers' logs, and at whether Prometheus can reach port 9443.
      - alert: SnodoDatabaseDown
        expr: min by (namespace) (snodo_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A snodo controller cannot reach PostgreSQL
          description: Tasks wait until it can, and none is lost.
      - alert: SnodoNoWorkers
        expr: max by (namespace) (snodo_workers) == 0 and max by (namespace) (snodo_steps_queued) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Steps are queued and no worker is connected
          description: A worker's log says whether its token or the certificate was refused.
      - alert: SnodoQueueStalled
        expr: max by (namespace) (snodo_oldest_queued_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A step has waited more than ten minutes for a worker
          description: Add workers. The labels on snodo_steps_queued say which kind.
      - alert: SnodoServerErrors
        expr: >-
          sum by (namespace) (rate(snodo_rpc_seconds_count{code=~"INTERNAL|UNKNOWN|DATA_LOSS|UNAVAILABLE"}[10m]))
          / sum by (namespace) (rate(snodo_rpc_seconds_count[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of calls to the controllers fail
          description: Look at the controllers' logs.
      - alert: SnodoSandboxBroken
        expr: snodo_worker_sandbox_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot run commands, so its tasks end in environment_error
          description: The first lines of its log give the cause and the remedy.
      - alert: SnodoWorkerDisconnected
        expr: snodo_worker_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker is running and has no controller
          description: Its log says whether its token or the certificate was refused.
      - alert: SnodoStepsFaulting
        expr: >-
          sum by (namespace, outcome) (rate(snodo_worker_step_seconds_count{outcome=~".*_fault"}[15m]))
          / ignoring (outcome) group_left
          sum by (namespace) (rate(snodo_worker_step_seconds_count[15m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 20% of steps end in {{ $labels.outcome }}
          description: A model_fault is a provider's. For the others, see `snodo task show` of a failed task.
