# Prometheus alert rules for Ordinate. Name this file under `rule_files`.
# Every server reports the same figures on a model, so each rule takes the largest over the servers.
groups:
  - name: ordinate
    rules:
      - alert: OrdinateRetrainingHeld
        expr: max by (model) (ordinate_retraining_held) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The last training of {{ $labels.model }} did not go live."
          description: "Its promotion.reason says why. The version before it still serves."

      - alert: OrdinateRetrainingFailed
        expr: max by (model) (ordinate_retraining_failed) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The last training of {{ $labels.model }} failed."
          description: "Its error says why. The version before it still serves."

      - alert: OrdinateDrift
        expr: max by (model, kind, column) (ordinate_drifted) == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.column }} of {{ $labels.model }} has drifted."
          description: "Run `ordinate drift {{ $labels.model }}` to see how it differs."

      - alert: OrdinateAccuracyFalling
        expr: |
          max by (model, target) (ordinate_accuracy_score{version="all", period="week", score="rmse"})
            / max by (model, target) (ordinate_validation_score{score="rmse"}) > 1.5
          and on (model) max by (model) (ordinate_accuracy_rows{version="all", period="week"}) >= 30
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The error of {{ $labels.model }} on {{ $labels.target }} is {{ $value | printf \"%.1f\" }} times that of its validation."
          description: "Run `ordinate accuracy {{ $labels.model }}` to see since when, and in which versions."

      - alert: OrdinateRecordsDropped
        expr: sum by (model) (increase(ordinate_dropped_records_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Predictions of {{ $labels.model }} could not be recorded."
          description: "The database was down or full for longer than ORDINATE_RECORD_BUFFER_BYTES lasts."
