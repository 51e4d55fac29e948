# For `promtool test rules`. A case lists every alert that fires, so one that fires wrongly fails it too.
rule_files: [../../../infra/monitoring/alerts.yml]
evaluation_interval: 1m
group_eval_order: [decisis-counts, decisis-completeness, decisis-dead-letters, decisis-workers, decisis-decisions]

tests:
  - name: a healthy fused system is quiet, whatever it counted long ago
    interval: 1m
    input_series:
      - {series: 'decisis_worker_ready{worker="fused"}', values: 1+0x30}
      - {series: 'decisis_worker_ready{worker="segment"}', values: 1+0x30}
      - {series: 'decisis_worker_ready{worker="interactive"}', values: 1+0x30}
      - {series: 'decisis_worker_ready{worker="recorder"}', values: 1+0x30}
      - {series: 'decisis_worker_ready{worker="sweeper"}', values: 1+0x30}
      - {series: 'decisis_worker_ready{worker="monitor"}', values: 1+0x30}
      - {series: 'up{job="decisis"}', values: 1+0x30}
      - {series: 'decisis_lost_traces_total{remedy="copied"}', values: 3+0x30}
      - {series: 'decisis_untracked_traces_total', values: 5+0x20 0+0x9}
      - {series: 'decisis_abandoned_traces', values: 0+0x30}
      - {series: 'decisis_oldest_open_seconds', values: 2+0x30}
      - {series: 'decisis_last_sweep_timestamp_seconds', values: 0+60x30}
      - {series: 'decisis_last_checkpoint_timestamp_seconds', values: 0+60x30}
      - {series: 'decisis_lag{group="parse"}', values: 0+0x24 50000+0x5}
      - {series: 'decisis_dead_letters_waiting{status="open"}', values: 0+0x30}
      - {series: 'decisis_decisions_total', values: 0+1000x30}
      - {series: 'decisis_dead_letters_total{stage="parse", reason_code="MALFORMED_INPUT"}', values: 0+50x30}
      - {series: 'decisis_gateway_calls_total{source="wages", status="not_found"}', values: 0+50x30}
      - {series: 'agent_decision_mismatch_rate{tenant="a", program="p"}', values: 0.0001+0x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname=~".+"}
        eval_time: 30m
        exp_samples: []

  - name: a stage and the recorder vanish
    interval: 1m
    input_series:
      - {series: 'decisis_worker_ready{worker="parse"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="condition-validate"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="kb-enrich"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="guardrail"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="segment"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="interactive"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="sweeper"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="monitor"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="rule-evaluate"}', values: 1+0x4 stale}
      - {series: 'decisis_worker_ready{worker="recorder"}', values: 1+0x4 stale}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname=~".+"}
        eval_time: 6m
        exp_samples: []
      - expr: ALERTS{alertstate="firing", alertname=~".+"}
        eval_time: 7m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisWorkerDown", severity="critical", worker="rule-evaluate"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisWorkerDown", severity="critical", worker="recorder"}'}

  - name: workers that run but do not work
    interval: 1m
    input_series:
      - {series: 'decisis_worker_ready{worker="recorder", instance="1"}', values: 1+0x10}
      - {series: 'decisis_worker_ready{worker="recorder", instance="2"}', values: 0+0x10}
      - {series: 'up{job="decisis", instance="3"}', values: 0+0x10}
      - {series: 'decisis_stalled_partitions{worker="segment"}', values: 1+0x10}
      - {series: 'decisis_lag{group="segment"}', values: 20000+0x10}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisWorkerNotReady", severity="critical", worker="recorder"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisScrapeFailing", severity="warning", job="decisis", instance="3"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisPartitionStalled", severity="critical", worker="segment"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisLagHigh", severity="warning", group="segment"}'}

  - name: one event is enough, even as the first of its series
    interval: 1m
    input_series:
      - {series: 'decisis_lost_traces_total{remedy="redriven"}', values: 0+0x19 1+0x20}
      - {series: 'decisis_untracked_traces_total', values: 0+0x19 1+0x20}
      - {series: 'up{job="decisis", instance="1"}', values: 1+0x40}
      - {series: 'decisis_claim_mismatches_total{job="decisis", instance="1", tenant="a", program="p"}', values: _x20 1+0x20}
      - {series: 'decisis_rollbacks_total{job="decisis", instance="1", tenant="a", program="p"}', values: _x20 1+0x20}
      - {series: 'decisis_dead_letters_total{stage="guardrail", reason_code="INTERNAL_ERROR"}', values: 0+0x19 1+0x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 19m
        exp_samples: []
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 21m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisTracesLost", severity="warning", remedy="redriven"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisTraceWithoutEntry", severity="warning"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisClaimMismatches", severity="warning", tenant="a", program="p"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisRolloutRolledBack", severity="critical", tenant="a", program="p"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisInternalErrors", severity="critical", stage="guardrail"}'}
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 38m
        exp_samples: []

  - name: traces stay open, and the sweeper's chores stop
    interval: 1m
    input_series:
      - {series: 'decisis_abandoned_traces', values: 2+0x25}
      - {series: 'decisis_oldest_open_seconds', values: 0+60x25}
      - {series: 'decisis_last_sweep_timestamp_seconds', values: 0+0x25}
      - {series: 'decisis_last_checkpoint_timestamp_seconds', values: 0+0x25}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisTracesAbandoned", severity="critical"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisTraceOverdue", severity="critical"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisSweeperStuck", severity="critical"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisCheckpointsStale", severity="warning"}'}

  - name: everything is refused, and nothing was ever decided
    interval: 1m
    input_series:
      - {series: 'decisis_dead_letters_total{stage="parse", reason_code="MALFORMED_INPUT"}', values: 0+10x20}
      - {series: 'decisis_dead_letters_waiting{status="open"}', values: 0+10x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisDeadLetterSurge", severity="critical"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisDeadLettersWaiting", severity="warning", status="open"}'}

  - name: each tenant's hit rate is held to its own threshold, given enough searches
    interval: 1m
    input_series:
      - {series: 'decisis_kb_lookups_total{tenant="strict", hit="true"}', values: 0+5x60}
      - {series: 'decisis_kb_lookups_total{tenant="strict", hit="false"}', values: 0+5x60}
      - {series: 'decisis_kb_lookups_total{tenant="easy", hit="true"}', values: 0+5x60}
      - {series: 'decisis_kb_lookups_total{tenant="easy", hit="false"}', values: 0+5x60}
      - {series: 'decisis_kb_lookups_total{tenant="no-hits", hit="false"}', values: 0+5x60}
      - {series: 'decisis_kb_lookups_total{tenant="few", hit="false"}', values: 0+0.1x60}
      - {series: 'decisis_kb_min_hit_rate{tenant="strict"}', values: 0.8+0x60}
      - {series: 'decisis_kb_min_hit_rate{tenant="easy"}', values: 0.4+0x60}
      - {series: 'decisis_kb_min_hit_rate{tenant="no-hits"}', values: 0.4+0x60}
      - {series: 'decisis_kb_min_hit_rate{tenant="few"}', values: 0.8+0x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 60m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisKnowledgeHitRateLow", severity="warning", tenant="strict"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisKnowledgeHitRateLow", severity="warning", tenant="no-hits"}'}

  - name: a source fails, and the sides of a rollout differ
    interval: 1m
    input_series:
      - {series: 'decisis_gateway_calls_total{source="wages", status="ok"}', values: 0+8x10}
      - {series: 'decisis_gateway_calls_total{source="wages", status="timeout"}', values: 0+2x10}
      - {series: 'agent_decision_mismatch_rate{tenant="a", program="p"}', values: 0.02+0x10}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisSourceFailing", severity="warning", source="wages"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisRolloutMismatch", severity="warning", tenant="a", program="p"}'}

  - name: a rule set is 90 days from its end, or past it, until another version takes over
    interval: 1m
    input_series:
      - {series: 'decisis_ruleset_days_left{program="near", version="1"}', values: 91+0x4 90+0x10}
      - {series: 'decisis_ruleset_days_left{program="past", version="1"}', values: -3+0x6 stale}
      - {series: 'decisis_ruleset_days_left{program="past", version="2"}', values: _x7 362+0x8}
      - {series: 'decisis_ruleset_days_left{program="endless", version="1"}', values: Inf+0x15}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 4m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisRuleSetRunningOut", severity="warning", program="past", version="1"}'}
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisRuleSetRunningOut", severity="warning", program="near", version="1"}'}

  - name: Prometheus starts beside a worker with old counts
    interval: 1m
    input_series:
      - {series: 'up{job="decisis", instance="1"}', values: 1+0x20}
      - {series: 'process_start_time_seconds{job="decisis", instance="1"}', values: -86400+0x20}
      - {series: 'decisis_lost_traces_total{job="decisis", instance="1", remedy="copied"}', values: 7+0x20}
      - {series: 'decisis_untracked_traces_total{job="decisis", instance="1"}', values: 7+0x20}
      - {series: 'decisis_claim_mismatches_total{job="decisis", instance="1", tenant="a", program="p"}', values: 7+0x20}
      - {series: 'decisis_rollbacks_total{job="decisis", instance="1", tenant="a", program="p"}', values: 7+0x20}
      - {series: 'decisis_dead_letters_total{job="decisis", instance="1", stage="parse", reason_code="INTERNAL_ERROR"}', values: 7+0x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 2m
        exp_samples: []
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 16m
        exp_samples: []

  - name: old counts come back after a gap in the scrapes
    interval: 1m
    input_series:
      - {series: 'up{job="decisis", instance="1"}', values: 1+0x19 0+0x2 1+0x20}
      - {series: 'process_start_time_seconds{job="decisis", instance="1"}', values: -86400+0x19 stale _x2 -86400+0x20}
      - {series: 'decisis_lost_traces_total{job="decisis", instance="1", remedy="copied"}', values: 7+0x19 stale _x2 7+0x20}
      - {series: 'decisis_untracked_traces_total{job="decisis", instance="1"}', values: 7+0x19 stale _x2 7+0x20}
      - {series: 'decisis_claim_mismatches_total{job="decisis", instance="1", tenant="a", program="p"}', values: 7+0x19 stale _x2 7+0x20}
      - {series: 'decisis_rollbacks_total{job="decisis", instance="1", tenant="a", program="p"}', values: 7+0x19 stale _x2 7+0x20}
      - {series: 'decisis_dead_letters_total{job="decisis", instance="1", stage="parse", reason_code="INTERNAL_ERROR"}', values: 7+0x19 stale _x2 7+0x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 24m
        exp_samples: []
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 36m
        exp_samples: []

  - name: a new process counts events before its first scrape
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="decisis", instance="1"}', values: _x5 290+0x20}
      - {series: 'decisis_lost_traces_total{job="decisis", instance="1", remedy="copied"}', values: _x5 1+0x20}
      - {series: 'decisis_untracked_traces_total{job="decisis", instance="1"}', values: _x5 1+0x20}
      - {series: 'decisis_claim_mismatches_total{job="decisis", instance="1", tenant="a", program="p"}', values: _x5 1+0x20}
      - {series: 'decisis_rollbacks_total{job="decisis", instance="1", tenant="a", program="p"}', values: _x5 1+0x20}
      - {series: 'decisis_dead_letters_total{job="decisis", instance="1", stage="parse", reason_code="INTERNAL_ERROR"}', values: _x5 1+0x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 7m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisTracesLost", severity="warning", remedy="copied"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisTraceWithoutEntry", severity="warning"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisClaimMismatches", severity="warning", tenant="a", program="p"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisRolloutRolledBack", severity="critical", tenant="a", program="p"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisInternalErrors", severity="critical", stage="parse"}'}
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 22m
        exp_samples: []

  - name: one tenant's requests all lose a fact, and a larger tenant does not hide it
    interval: 1m
    input_series:
      - {series: 'decisis_decisions_total{tenant="a", program="p", outcome="eligible"}', values: 0+10x20 200+0x20}
      - {series: 'decisis_decisions_total{tenant="a", program="p", outcome="undetermined"}', values: _x21 10+10x20}
      - {series: 'decisis_decisions_total{tenant="large", program="p", outcome="eligible"}', values: 0+900x40}
      - {series: 'decisis_decisions_total{tenant="large", program="p", outcome="undetermined"}', values: 0+100x40}
      - {series: 'decisis_decisions_total{tenant="few", program="p", outcome="undetermined"}', values: 0+1x40}
      - {series: 'decisis_warnings_total{tenant="a", program="p", code="X"}', values: _x21 10+10x20}
      - {series: 'decisis_warnings_total{tenant="large", program="p", code="X"}', values: 0+100x40}
      - {series: 'decisis_warnings_total{tenant="few", program="p", code="X"}', values: 0+1x40}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 20m
        exp_samples: []
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisUndeterminedShareHigh", severity="warning", tenant="a", program="p"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisWarningShareHigh", severity="warning", tenant="a", program="p", code="X"}'}

  - name: the API fails, which its callers' mistakes do not count as
    interval: 1m
    input_series:
      - {series: 'decisis_http_requests_total{status="200"}', values: 0+50x25}
      - {series: 'decisis_http_requests_total{status="422"}', values: 0+50x25}
      - {series: 'decisis_http_requests_total{status="503"}', values: 0+0x12 20+20x12}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 12m
        exp_samples: []
      - expr: ALERTS{alertstate="firing", alertname!="DecisisWorkerDown"}
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="DecisisHttpErrors", severity="critical"}'}
