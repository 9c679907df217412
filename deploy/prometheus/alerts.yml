# Example alerts, for a scrape job named hookgate that has one target for each data folder.
groups:
  - name: hookgate
    rules:
      - alert: HookgateDown
        expr: absent(up{job="hookgate"} == 1)
        for: 30s
        labels: {severity: page}
        annotations:
          summary: No gate answers, so agents run unguarded.
      - alert: HookgateGateDown
        expr: up{job="hookgate"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} does not answer, and may hold records in its journal."
      - alert: HookgateRecordsLost
        expr: increase(hookgate_faults_total{kind="journal"}[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot write its journal. Free some disk space."
      - alert: HookgateDiskFilling
        expr: >-
          hookgate_journal_free_bytes < 200e6
          or predict_linear(hookgate_journal_free_bytes[30m], 4 * 3600) < 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "The journal's disk on {{ $labels.instance }} is nearly full, or filling fast."
      - alert: HookgateJournalBehind
        expr: hookgate_journal_backlog_seconds > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Records on {{ $labels.instance }} are not reaching the database."
      - alert: HookgateRecordsRejected
        expr: delta(hookgate_journal_rejected_bytes[1h]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Look at journal/rejected/ on {{ $labels.instance }}."
      - alert: HookgatePolicyStale
        expr: hookgate_snapshot_age_seconds > 30
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Revocations and policy changes are not reaching {{ $labels.instance }}."
      - alert: HookgateRedisAway
        expr: hookgate_broker_up == 0 or rate(hookgate_faults_total{kind="sessions"}[2m]) > 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: Redis is away, so session rules stand aside and no call can be held.
      - alert: HookgateDatabaseUnusable
        expr: hookgate_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database, or it is read-only."
      - alert: HookgateRoleSilent
        expr: max by (role) (hookgate_role_processes) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "No {{ $labels.role }} has a heartbeat. Run hookgate status."
      - alert: HookgateQueueStalled
        expr: min by (queue) (hookgate_queue_stall_seconds) > 35
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "No worker runs the tasks of {{ $labels.queue }}. Do all share one Redis?"
      - alert: HookgateSecretKeysDiffer
        expr: max by (role) (hookgate_other_key_processes) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "A {{ $labels.role }} has another HOOKGATE_SECRET_KEY than a gate."
      - alert: HookgateClockWrong
        expr: max by (role) (abs(hookgate_clock_offset_seconds)) > 15
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "A {{ $labels.role }}'s clock differs from the database's."
      - alert: HookgateNoticesLate
        expr: max(hookgate_backlog_seconds{backlog="notices"}) > 60
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Reviewers are not being told of held calls.
      - alert: HookgateBacklog
        expr: max by (backlog) (hookgate_backlog_seconds{backlog!="notices"}) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Records have waited over five minutes for {{ $labels.backlog }}."
      - alert: HookgateReceiverFailing
        expr: max by (backlog) (hookgate_failing_backlog_seconds) > 1200
        labels: {severity: ticket}
        annotations:
          summary: "An organization's receiver of {{ $labels.backlog }} keeps failing."
      - alert: HookgateWorkerBehind
        expr: max(hookgate_queue_depth) > 200
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Analysis, notifications and pushes are waiting for a worker.
      - alert: HookgateFaults
        expr: increase(hookgate_faults_total{kind="other"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Calls on {{ $labels.instance }} followed on_error. Its log has the traceback."
      - alert: HookgateSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(hookgate_decision_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One call in a hundred waits over 100 ms.
      - alert: HookgateRefusing
        expr: sum by (rule) (rate(hookgate_refusals_total[5m])) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Calls are being turned away by {{ $labels.rule }}."
