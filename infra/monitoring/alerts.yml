# docs/runbook.md has an entry for each alert. tests/infra/monitoring/alert_cases.yml shows when each one fires.
groups:
  # increase() misses what a series had counted by its first scrape. That count is added only where it is sure to be recent:
  # the process is young, or it was scraped 15 minutes ago and had no such series. The others are exported from zero.
  - name: decisis-counts
    rules:
      - record: instance:decisis_process:young
        expr: time() - process_start_time_seconds{job="decisis"} < 900

      - record: instance:decisis_lost_traces:increase15m
        expr: |
          (decisis_lost_traces_total and on (job, instance) instance:decisis_process:young)
          or increase(decisis_lost_traces_total[15m])

      - record: instance:decisis_untracked_traces:increase15m
        expr: |
          (decisis_untracked_traces_total and on (job, instance) instance:decisis_process:young)
          or increase(decisis_untracked_traces_total[15m])

      - record: instance:decisis_dead_letters:increase15m
        expr: |
          (decisis_dead_letters_total and on (job, instance) instance:decisis_process:young)
          or increase(decisis_dead_letters_total[15m])

      - record: instance:decisis_claim_mismatches:increase15m
        expr: |
          (decisis_claim_mismatches_total and on (job, instance) instance:decisis_process:young)
          or ((decisis_claim_mismatches_total unless decisis_claim_mismatches_total offset 15m) and on (job, instance) up offset 15m == 1)
          or increase(decisis_claim_mismatches_total[15m])

      - record: instance:decisis_rollbacks:increase15m
        expr: |
          (decisis_rollbacks_total and on (job, instance) instance:decisis_process:young)
          or ((decisis_rollbacks_total unless decisis_rollbacks_total offset 15m) and on (job, instance) up offset 15m == 1)
          or increase(decisis_rollbacks_total[15m])

  - name: decisis-completeness
    rules:
      - alert: DecisisTracesAbandoned
        expr: max(decisis_abandoned_traces) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} requests have no result, and the sweeper has given up on them"
          runbook: docs/runbook.md#decisistracesabandoned

      - alert: DecisisTracesLost
        expr: sum by (remedy) (instance:decisis_lost_traces:increase15m) > 0
        labels: {severity: warning}
        annotations:
          summary: "The sweeper found lost traces ({{ $labels.remedy }})"
          runbook: docs/runbook.md#decisistraceslost

      - alert: DecisisTraceWithoutEntry
        expr: sum(instance:decisis_untracked_traces:increase15m) > 0
        labels: {severity: warning}
        annotations:
          summary: "Traces were stored for which Redis had no entry"
          runbook: docs/runbook.md#decisistracewithoutentry

      - alert: DecisisTraceOverdue
        expr: max(decisis_oldest_open_seconds) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A request has been open for {{ $value | humanizeDuration }}"
          runbook: docs/runbook.md#decisistraceoverdue

      - alert: DecisisSweeperStuck
        expr: time() - max(decisis_last_sweep_timestamp_seconds) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No sweep has finished for {{ $value | humanizeDuration }}, so a loss would go unnoticed"
          runbook: docs/runbook.md#decisissweeperstuck

      - alert: DecisisCheckpointsStale
        expr: time() - max(decisis_last_checkpoint_timestamp_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The hash chains have not been signed for {{ $value | humanizeDuration }}"
          runbook: docs/runbook.md#decisischeckpointsstale

  - name: decisis-dead-letters
    rules:
      - alert: DecisisDeadLettersWaiting
        expr: max by (status) (decisis_dead_letters_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} dead letters are {{ $labels.status }}"
          runbook: docs/runbook.md#decisisdeadletterswaiting

      - alert: DecisisDeadLetterSurge
        expr: |
          sum(rate(decisis_dead_letters_total[5m])) > 0.1 * (sum(rate(decisis_decisions_total[5m])) or vector(0))
          and sum(increase(decisis_dead_letters_total[5m])) >= 20
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "More than one request is refused for every ten that are decided"
          runbook: docs/runbook.md#decisisdeadlettersurge

      - alert: DecisisInternalErrors
        expr: sum by (stage) (instance:decisis_dead_letters:increase15m{reason_code="INTERNAL_ERROR"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stage }} refused requests through a fault of its own"
          runbook: docs/runbook.md#decisisinternalerrors

  - name: decisis-workers
    rules:
      # By absence, since discovery forgets a stopped container, and `up` then has no series for it.
      - alert: DecisisWorkerDown
        expr: |
          absent(decisis_worker_ready{worker="segment"})
          or absent(decisis_worker_ready{worker="interactive"})
          or absent(decisis_worker_ready{worker="recorder"})
          or absent(decisis_worker_ready{worker="sweeper"})
          or absent(decisis_worker_ready{worker="monitor"})
          or (
            absent(decisis_worker_ready{worker="parse"})
            or absent(decisis_worker_ready{worker="condition-validate"})
            or absent(decisis_worker_ready{worker="rule-evaluate"})
            or absent(decisis_worker_ready{worker="kb-enrich"})
            or absent(decisis_worker_ready{worker="guardrail"})
          ) unless on () decisis_worker_ready{worker="fused"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.worker }} worker is running"
          runbook: docs/runbook.md#decisisworkerdown

      - alert: DecisisScrapeFailing
        expr: up{job="decisis"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          runbook: docs/runbook.md#decisisscrapefailing

      - alert: DecisisWorkerNotReady
        expr: min by (worker) (decisis_worker_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A {{ $labels.worker }} worker is running, but cannot work"
          runbook: docs/runbook.md#decisisworkernotready

      - alert: DecisisPartitionStalled
        expr: sum by (worker) (decisis_stalled_partitions) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.worker }} makes no progress on {{ $value }} partitions"
          runbook: docs/runbook.md#decisispartitionstalled

      - alert: DecisisLagHigh
        expr: max by (group) (decisis_lag) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value }} offsets behind"
          runbook: docs/runbook.md#decisislaghigh

      - alert: DecisisHttpErrors
        expr: |
          sum(increase(decisis_http_requests_total{status=~"5.."}[5m]))
          / (sum(increase(decisis_http_requests_total[5m])) >= 20) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests fail on our side"
          runbook: docs/runbook.md#decisishttperrors

  - name: decisis-decisions
    rules:
      - alert: DecisisUndeterminedShareHigh
        expr: |
          sum by (tenant, program) (increase(decisis_decisions_total{outcome="undetermined"}[15m]))
          / (sum by (tenant, program) (increase(decisis_decisions_total[15m])) >= 20) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.program }} for {{ $labels.tenant }} is undetermined"
          runbook: docs/runbook.md#decisisundeterminedsharehigh

      - alert: DecisisWarningShareHigh
        expr: |
          sum by (tenant, program, code) (increase(decisis_warnings_total[15m]))
          / on (tenant, program) group_left () (sum by (tenant, program) (increase(decisis_decisions_total[15m])) >= 20) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} for {{ $labels.tenant }} warns {{ $labels.code }} {{ $value | humanize }} times a decision"
          runbook: docs/runbook.md#decisiswarningsharehigh

      - alert: DecisisClaimMismatches
        expr: sum by (tenant, program) (instance:decisis_claim_mismatches:increase15m) > 0
        labels: {severity: warning}
        annotations:
          summary: "A source contradicted claims for {{ $labels.program }} of {{ $labels.tenant }}"
          runbook: docs/runbook.md#decisisclaimmismatches

      - alert: DecisisSourceFailing
        expr: |
          sum by (source) (rate(decisis_gateway_calls_total{status!~"ok|not_found"}[10m]))
          / sum by (source) (rate(decisis_gateway_calls_total[10m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.source }} fail"
          runbook: docs/runbook.md#decisissourcefailing

      # A tenant that has never had a hit has no series of hits.
      - alert: DecisisKnowledgeHitRateLow
        expr: |
          (
            sum by (tenant) (increase(decisis_kb_lookups_total{hit="true"}[1h]))
            or 0 * sum by (tenant) (decisis_kb_lookups_total)
          ) / (sum by (tenant) (increase(decisis_kb_lookups_total[1h])) >= 20)
          < max by (tenant) (decisis_kb_min_hit_rate)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The knowledge base answers {{ $value | humanizePercentage }} of the searches of {{ $labels.tenant }}"
          runbook: docs/runbook.md#decisisknowledgehitratelow

      - alert: DecisisRuleSetRunningOut
        expr: min by (program, version) (decisis_ruleset_days_left) <= 90
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} {{ $labels.version }} has rules and figures for {{ $value }} more days"
          runbook: docs/runbook.md#decisisrulesetrunningout

      - alert: DecisisRolloutMismatch
        expr: max by (tenant, program) (agent_decision_mismatch_rate) > 0.0001
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The sides of {{ $labels.program }} for {{ $labels.tenant }} differ in {{ $value | humanizePercentage }}"
          runbook: docs/runbook.md#decisisrolloutmismatch

      - alert: DecisisRolloutRolledBack
        expr: sum by (tenant, program) (instance:decisis_rollbacks:increase15m) > 0
        labels: {severity: critical}
        annotations:
          summary: "The monitor rolled back the canary of {{ $labels.program }} for {{ $labels.tenant }}"
          runbook: docs/runbook.md#decisisrolloutrolledback
