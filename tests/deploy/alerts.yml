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
