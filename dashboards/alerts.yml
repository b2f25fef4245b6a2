# Prometheus alert rules for fastbus. docs/runbook.md has an entry for each.
groups:
  - name: fastbus
    rules:
      # A failed expectation is an answer that the sender asked for, not a loss.
      - alert: FastbusMessagesDiscarded
        expr: sum by (job, instance, bus, mode, reason) (increase(fastbus_messages_discarded_total{reason!="unexpected-sequence"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "Accepted {{ $labels.mode }} messages were discarded: {{ $labels.reason }}"
          runbook: docs/runbook.md#fastbusmessagesdiscarded

      - alert: FastbusMessagesInDoubt
        expr: increase(fastbus_messages_indoubt_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.mode }} messages may or may not be stored"
          runbook: docs/runbook.md#fastbusmessagesindoubt

      - alert: FastbusMessagesRejected
        expr: sum by (job, instance, bus, mode, reason) (increase(fastbus_messages_rejected_total{reason!="invalid"}[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mode }} broadcasts are rejected: {{ $labels.reason }}"
          runbook: docs/runbook.md#fastbusmessagesrejected

      # Meant to fire before the default fastbus.retry.timeout of 60s discards anything.
      - alert: FastbusQueueStalled
        expr: fastbus_queue_oldest_age_seconds{mode!="store-and-forward"} > 10
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mode }} messages have waited in memory for more than 10s"
          runbook: docs/runbook.md#fastbusqueuestalled

      - alert: FastbusPartFailing
        expr: fastbus_health{part!="durable-listeners"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.part }} is failing"
          runbook: docs/runbook.md#fastbuspartfailing

      - alert: FastbusReceiverLagging
        expr: fastbus_receive_lag > 10000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A subscription is more than 10,000 entries behind"
          runbook: docs/runbook.md#fastbusreceiverlagging

      - alert: FastbusReceiverGaps
        expr: increase(fastbus_receive_gaps_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Receivers missed messages: {{ $labels.reason }}"
          runbook: docs/runbook.md#fastbusreceivergaps

      - alert: FastbusListenerFailures
        expr: increase(fastbus_receive_failures_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A listener threw, or could not decode a payload"
          runbook: docs/runbook.md#fastbuslistenerfailures

      - alert: FastbusDurableListenerStopped
        expr: fastbus_durable_stopped > 0
        labels:
          severity: critical
        annotations:
          summary: "A durable listener has stopped on a failure"
          runbook: docs/runbook.md#fastbusdurablelistenerstopped

      - alert: FastbusDurableListenerSkipped
        expr: increase(fastbus_durable_skipped_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A durable listener gave up on an entry and went on"
          runbook: docs/runbook.md#fastbusdurablelistenerskipped

      - alert: FastbusDeadLetters
        expr: fastbus_durable_dead_letters > 0
        labels:
          severity: warning
        annotations:
          summary: "A durable listener has set messages aside"
          runbook: docs/runbook.md#fastbusdeadletters

      - alert: FastbusDurableListenerLagging
        expr: fastbus_durable_lag_age_seconds > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The durable listener {{ $labels.listener }} is more than 15 minutes behind"
          runbook: docs/runbook.md#fastbusdurablelistenerlagging

      - alert: FastbusRetentionNearListener
        expr: fastbus_durable_retention_used > 0.5
        labels:
          severity: critical
        annotations:
          summary: "Retention is more than half way to overtaking {{ $labels.listener }}"
          runbook: docs/runbook.md#fastbusretentionnearlistener

      - alert: FastbusOldSnapshot
        expr: fastbus_storage_held_bytes > ignoring (holder) group_left clamp_min(fastbus_storage_retained_bytes / 2, 64 * 2^20)
        labels:
          severity: warning
        annotations:
          summary: "The log's files keep growing, because {{ $labels.holder }} holds an old snapshot"
          runbook: docs/runbook.md#fastbusoldsnapshot

      - alert: FastbusSpoolBacklog
        expr: fastbus_spool_oldest_age_seconds > 300
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Messages have waited in the spool for more than 5 minutes"
          runbook: docs/runbook.md#fastbusspoolbacklog

      - alert: FastbusSpoolNearlyFull
        expr: fastbus_spool_size_bytes / fastbus_spool_capacity_bytes > 0.8
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The spool is more than 80% full"
          runbook: docs/runbook.md#fastbusspoolnearlyfull

      - alert: FastbusSpoolDamaged
        expr: fastbus_spool_damaged_files + fastbus_spool_refused_slots > 0
        labels:
          severity: critical
        annotations:
          summary: "Part of the spool cannot be read"
          runbook: docs/runbook.md#fastbusspooldamaged
