# For docker-compose.yml. Elsewhere, keep the job's name and replace its discovery: see docs/monitoring.md.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: decisis
    # A service's name resolves to each of its containers, so `--scale` needs no change here.
    dns_sd_configs:
      - type: A
        port: 9100
        refresh_interval: 15s
        names:
          - parse
          - condition-validate
          - rule-evaluate
          - kb-enrich
          - guardrail
          - segment
          - interactive
          - recorder
          - sweeper
          - monitor
          - serve
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
