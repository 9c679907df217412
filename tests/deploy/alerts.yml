rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="hookgate", instance="a"}', values: 1x10 0x10}
      - {series: 'hookgate_faults_total{kind="journal", instance="a"}', values: 0x4 7x4}
      - {series: 'hookgate_journal_backlog_seconds{instance="a"}', values: 9x4 70+60x5}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="HookgateRecordsLost"}', value: 1}
          - {labels: '{alertname="HookgateJournalBehind"}', value: 1}
      - expr: count(ALERTS{alertname="HookgateDown", alertstate="firing"})
        eval_time: 13m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - {series: 'up{job="hookgate", instance="a"}', values: 1x20}
      - {series: 'hookgate_database_up{instance="a"}', values: 1x4 0x15}
      - {series: 'hookgate_role_processes{role="scheduler"}', values: 1x4 0x15}
      - {series: 'hookgate_queue_stall_seconds{queue="hookgate"}', values: 4x4 60+60x15}
      - {series: 'hookgate_other_key_processes{role="worker"}', values: 0x4 1x15}
      - {series: 'hookgate_clock_offset_seconds{role="scheduler"}', values: 1x4 -45x15}
      - {series: 'hookgate_backlog_seconds{backlog="notices"}', values: 2x4 61+60x15}
      - {series: 'hookgate_backlog_seconds{backlog="analysis"}', values: 2x4 301+60x15}
      - {series: 'hookgate_failing_backlog_seconds{backlog="pushes"}', values: 0x4 1201x15}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="HookgateDatabaseUnusable"}', value: 1}
          - {labels: '{alertname="HookgateRoleSilent"}', value: 1}
          - {labels: '{alertname="HookgateQueueStalled"}', value: 1}
          - {labels: '{alertname="HookgateSecretKeysDiffer"}', value: 1}
          - {labels: '{alertname="HookgateClockWrong"}', value: 1}
          - {labels: '{alertname="HookgateNoticesLate"}', value: 1}
          - {labels: '{alertname="HookgateBacklog"}', value: 1}
          - {labels: '{alertname="HookgateReceiverFailing"}', value: 1}
