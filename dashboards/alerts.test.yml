# promtool test rules dashboards/alerts.test.yml
rule_files:
  - alerts.yml
evaluation_interval: 30s

tests:
  - name: FastbusMessagesDiscarded fires
    interval: 1m
    input_series:
      - series: 'fastbus_messages_discarded_total{job="shop", instance="a", bus="default", mode="retry", reason="timed-out"}'
        values: 0x4 3x30
    alert_rule_test:
      - {alertname: FastbusMessagesDiscarded, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusMessagesDiscarded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, mode: retry, reason: timed-out, severity: critical}
            exp_annotations:
              summary: "Accepted retry messages were discarded: timed-out"
              runbook: docs/runbook.md#fastbusmessagesdiscarded

  - name: FastbusMessagesInDoubt fires
    interval: 1m
    input_series:
      - series: 'fastbus_messages_indoubt_total{job="shop", instance="a", bus="default", mode="sync"}'
        values: 0x4 3x30
    alert_rule_test:
      - {alertname: FastbusMessagesInDoubt, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusMessagesInDoubt
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, mode: sync, severity: critical}
            exp_annotations:
              summary: "sync messages may or may not be stored"
              runbook: docs/runbook.md#fastbusmessagesindoubt

  - name: FastbusMessagesRejected fires
    interval: 1m
    input_series:
      - series: 'fastbus_messages_rejected_total{job="shop", instance="a", bus="default", mode="retry", reason="queue-full"}'
        values: 0x4 3x30
    alert_rule_test:
      - {alertname: FastbusMessagesRejected, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusMessagesRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, mode: retry, reason: queue-full, severity: warning}
            exp_annotations:
              summary: "retry broadcasts are rejected: queue-full"
              runbook: docs/runbook.md#fastbusmessagesrejected

  - name: FastbusQueueStalled fires
    interval: 1m
    input_series:
      - series: 'fastbus_queue_oldest_age_seconds{job="shop", instance="a", bus="default", mode="retry"}'
        values: 0x4 45x30
    alert_rule_test:
      - {alertname: FastbusQueueStalled, eval_time: 5m, exp_alerts: []}
      - alertname: FastbusQueueStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, mode: retry, severity: warning}
            exp_annotations:
              summary: "retry messages have waited in memory for more than 10s"
              runbook: docs/runbook.md#fastbusqueuestalled

  - name: FastbusPartFailing fires
    interval: 1m
    input_series:
      - series: 'fastbus_health{job="shop", instance="a", bus="default", part="reader"}'
        values: 1x4 0x30
    alert_rule_test:
      - {alertname: FastbusPartFailing, eval_time: 6m, exp_alerts: []}
      - alertname: FastbusPartFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, part: reader, severity: warning}
            exp_annotations:
              summary: "The reader is failing"
              runbook: docs/runbook.md#fastbuspartfailing

  - name: FastbusReceiverLagging fires
    interval: 1m
    input_series:
      - series: 'fastbus_receive_lag{job="shop", instance="a", bus="default"}'
        values: 0x4 20000x30
    alert_rule_test:
      - {alertname: FastbusReceiverLagging, eval_time: 9m, exp_alerts: []}
      - alertname: FastbusReceiverLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: warning}
            exp_annotations:
              summary: "A subscription is more than 10,000 entries behind"
              runbook: docs/runbook.md#fastbusreceiverlagging

  - name: FastbusReceiverGaps fires
    interval: 1m
    input_series:
      - series: 'fastbus_receive_gaps_total{job="shop", instance="a", bus="default", reason="expired"}'
        values: 0x4 3x30
    alert_rule_test:
      - {alertname: FastbusReceiverGaps, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusReceiverGaps
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, reason: expired, severity: warning}
            exp_annotations:
              summary: "Receivers missed messages: expired"
              runbook: docs/runbook.md#fastbusreceivergaps

  - name: FastbusListenerFailures fires
    interval: 1m
    input_series:
      - series: 'fastbus_receive_failures_total{job="shop", instance="a", bus="default"}'
        values: 0x4 3x30
    alert_rule_test:
      - {alertname: FastbusListenerFailures, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusListenerFailures
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: warning}
            exp_annotations:
              summary: "A listener threw, or could not decode a payload"
              runbook: docs/runbook.md#fastbuslistenerfailures

  - name: FastbusDurableListenerStopped fires
    interval: 1m
    input_series:
      - series: 'fastbus_durable_stopped{job="shop", instance="a", bus="default"}'
        values: 0x4 1x30
    alert_rule_test:
      - {alertname: FastbusDurableListenerStopped, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusDurableListenerStopped
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: critical}
            exp_annotations:
              summary: "A durable listener has stopped on a failure"
              runbook: docs/runbook.md#fastbusdurablelistenerstopped

  - name: FastbusDurableListenerSkipped fires
    interval: 1m
    input_series:
      - series: 'fastbus_durable_skipped_total{job="shop", instance="a", bus="default"}'
        values: 0x4 3x30
    alert_rule_test:
      - {alertname: FastbusDurableListenerSkipped, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusDurableListenerSkipped
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: warning}
            exp_annotations:
              summary: "A durable listener gave up on an entry and went on"
              runbook: docs/runbook.md#fastbusdurablelistenerskipped

  - name: FastbusDeadLetters fires
    interval: 1m
    input_series:
      - series: 'fastbus_durable_dead_letters{job="shop", instance="a", bus="default"}'
        values: 0x4 1x30
    alert_rule_test:
      - {alertname: FastbusDeadLetters, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: warning}
            exp_annotations:
              summary: "A durable listener has set messages aside"
              runbook: docs/runbook.md#fastbusdeadletters

  - name: FastbusDurableListenerLagging fires
    interval: 1m
    input_series:
      - series: 'fastbus_durable_lag_age_seconds{job="shop", instance="a", bus="default", listener="mailer"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: FastbusDurableListenerLagging, eval_time: 19m, exp_alerts: []}
      - alertname: FastbusDurableListenerLagging
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, listener: mailer, severity: warning}
            exp_annotations:
              summary: "The durable listener mailer is more than 15 minutes behind"
              runbook: docs/runbook.md#fastbusdurablelistenerlagging

  - name: FastbusRetentionNearListener fires
    interval: 1m
    input_series:
      - series: 'fastbus_durable_retention_used{job="shop", instance="a", bus="default", listener="mailer"}'
        values: 0+0.1x10
    alert_rule_test:
      - {alertname: FastbusRetentionNearListener, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusRetentionNearListener
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, listener: mailer, severity: critical}
            exp_annotations:
              summary: "Retention is more than half way to overtaking mailer"
              runbook: docs/runbook.md#fastbusretentionnearlistener

  - name: FastbusOldSnapshot fires
    interval: 1m
    input_series:
      - series: 'fastbus_storage_held_bytes{job="shop", instance="a", bus="default", holder="pid 7 (psql)"}'
        values: 0+20000000x10
      - series: 'fastbus_storage_retained_bytes{job="shop", instance="a", bus="default"}'
        values: 50000000x10
    alert_rule_test:
      - {alertname: FastbusOldSnapshot, eval_time: 3m, exp_alerts: []}
      - alertname: FastbusOldSnapshot
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, holder: pid 7 (psql), severity: warning}
            exp_annotations:
              summary: "The log's files keep growing, because pid 7 (psql) holds an old snapshot"
              runbook: docs/runbook.md#fastbusoldsnapshot

  - name: FastbusSpoolBacklog fires
    interval: 1m
    input_series:
      - series: 'fastbus_spool_oldest_age_seconds{job="shop", instance="a", bus="default"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: FastbusSpoolBacklog, eval_time: 6m, exp_alerts: []}
      - alertname: FastbusSpoolBacklog
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: warning}
            exp_annotations:
              summary: "Messages have waited in the spool for more than 5 minutes"
              runbook: docs/runbook.md#fastbusspoolbacklog

  - name: FastbusSpoolNearlyFull fires
    interval: 1m
    input_series:
      - series: 'fastbus_spool_size_bytes{job="shop", instance="a", bus="default"}'
        values: 100x4 900x30
      - series: 'fastbus_spool_capacity_bytes{job="shop", instance="a", bus="default"}'
        values: 1000x35
    alert_rule_test:
      - {alertname: FastbusSpoolNearlyFull, eval_time: 5m, exp_alerts: []}
      - alertname: FastbusSpoolNearlyFull
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: critical}
            exp_annotations:
              summary: "The spool is more than 80% full"
              runbook: docs/runbook.md#fastbusspoolnearlyfull

  - name: FastbusSpoolDamaged fires
    interval: 1m
    input_series:
      - series: 'fastbus_spool_damaged_files{job="shop", instance="a", bus="default"}'
        values: 0x4 1x30
      - series: 'fastbus_spool_refused_slots{job="shop", instance="a", bus="default"}'
        values: 0x35
    alert_rule_test:
      - {alertname: FastbusSpoolDamaged, eval_time: 4m, exp_alerts: []}
      - alertname: FastbusSpoolDamaged
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: shop, instance: a, bus: default, severity: critical}
            exp_annotations:
              summary: "Part of the spool cannot be read"
              runbook: docs/runbook.md#fastbusspooldamaged

  # Old losses, a restart, a burst, a blip, bad arguments and failed expectations.
  - name: nothing fires on a healthy bus
    interval: 1m
    input_series:
      - series: 'fastbus_messages_discarded_total{job="shop", instance="a", bus="default", mode="retry", reason="timed-out"}'
        values: 7x14 0x15
      - series: 'fastbus_messages_discarded_total{job="shop", instance="a", bus="default", mode="retry", reason="unexpected-sequence"}'
        values: 0+5x30
      - series: 'fastbus_messages_indoubt_total{job="shop", instance="a", bus="default", mode="sync"}'
        values: 2x14 0x15
      - series: 'fastbus_messages_rejected_total{job="shop", instance="a", bus="default", mode="retry", reason="queue-full"}'
        values: 4x30
      - series: 'fastbus_messages_rejected_total{job="shop", instance="a", bus="default", mode="retry", reason="invalid"}'
        values: 0+1x30
      - series: 'fastbus_queue_oldest_age_seconds{job="shop", instance="a", bus="default", mode="retry"}'
        values: 0.02x30
      - series: 'fastbus_queue_oldest_age_seconds{job="shop", instance="a", bus="default", mode="store-and-forward"}'
        values: 40x30
      - series: 'fastbus_health{job="shop", instance="a", bus="default", part="reader"}'
        values: 1x14 0 1x14
      - series: 'fastbus_receive_lag{job="shop", instance="a", bus="default"}'
        values: 10x12 50000x2 10x14
      - series: 'fastbus_receive_gaps_total{job="shop", instance="a", bus="default", reason="expired"}'
        values: 1x30
      - series: 'fastbus_receive_failures_total{job="shop", instance="a", bus="default"}'
        values: 3x30
      - series: 'fastbus_durable_stopped{job="shop", instance="a", bus="default"}'
        values: 0x30
      - series: 'fastbus_durable_skipped_total{job="shop", instance="a", bus="default"}'
        values: 1x30
      - series: 'fastbus_durable_dead_letters{job="shop", instance="a", bus="default"}'
        values: 0x30
      - series: 'fastbus_durable_lag_age_seconds{job="shop", instance="a", bus="default", listener="mailer"}'
        values: 0.2x30
      - series: 'fastbus_durable_retention_used{job="shop", instance="a", bus="default", listener="mailer"}'
        values: 0.2x30
      - series: 'fastbus_storage_held_bytes{job="shop", instance="a", bus="default", holder="pid 7 (psql)"}'
        values: 0+10000000x30
      - series: 'fastbus_storage_retained_bytes{job="shop", instance="a", bus="default"}'
        values: 9000000000x30
      - series: 'fastbus_spool_oldest_age_seconds{job="shop", instance="a", bus="default"}'
        values: 40x30
      - series: 'fastbus_spool_size_bytes{job="shop", instance="a", bus="default"}'
        values: 500x30
      - series: 'fastbus_spool_capacity_bytes{job="shop", instance="a", bus="default"}'
        values: 1000x30
      - series: 'fastbus_spool_damaged_files{job="shop", instance="a", bus="default"}'
        values: 0x30
      - series: 'fastbus_spool_refused_slots{job="shop", instance="a", bus="default"}'
        values: 0x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[30m])
        eval_time: 30m
        exp_samples: []
