# The whole system on one host. docs/running.md explains the passwords in .env, and the settings in .env.settings.
name: decisis

x-servers: &servers
  DECISIS_KAFKA: kafka:19092
  DECISIS_REDIS_URL: redis://:${DECISIS_REDIS_PASSWORD:-}@redis:6379/0
  DECISIS_CLICKHOUSE_URL: http://writer:${DECISIS_CLICKHOUSE_WRITER_PASSWORD:-}@clickhouse:8123/decisis

x-clickhouse-passwords: &clickhouse-passwords
  DECISIS_CLICKHOUSE_ADMIN_PASSWORD: ${DECISIS_CLICKHOUSE_ADMIN_PASSWORD:-}
  DECISIS_CLICKHOUSE_WRITER_PASSWORD: ${DECISIS_CLICKHOUSE_WRITER_PASSWORD:-}
  DECISIS_CLICKHOUSE_AUDITOR_PASSWORD: ${DECISIS_CLICKHOUSE_AUDITOR_PASSWORD:-}
  DECISIS_CLICKHOUSE_RESTRICTED_PASSWORD: ${DECISIS_CLICKHOUSE_RESTRICTED_PASSWORD:-}
  DECISIS_CLICKHOUSE_ERASER_PASSWORD: ${DECISIS_CLICKHOUSE_ERASER_PASSWORD:-}
  DECISIS_CLICKHOUSE_ANALYST_PASSWORD: ${DECISIS_CLICKHOUSE_ANALYST_PASSWORD:-}

x-long-running: &long-running
  restart: unless-stopped
  stop_grace_period: 40s
  logging:
    driver: local

x-after-passwords: &after-passwords
  check-passwords:
    condition: service_completed_successfully

x-probe: &probe
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-decisis: &decisis
  image: decisis:local
  pull_policy: never # built by the service `migrate`
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: &settings
    - path: .env.settings
      required: false
  volumes:
    - home:/var/lib/decisis
  tmpfs:
    - /tmp
    - /var/lib/decisis/run:uid=10001,mode=700 # its files are named by pid, and containers repeat pids
  depends_on: &after-migrate
    migrate:
      condition: service_completed_successfully

x-worker: &worker
  <<: [*decisis, *long-running]
  environment: &watched
    <<: *servers
    DECISIS_HEALTH_HOST: 0.0.0.0
    DECISIS_HEALTH_PORT: "9100"
  healthcheck:
    <<: *probe
    test: [CMD, python, -c, "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:9100/ready')"]

services:
  # A password that is unset would be an empty one. The servers do not start until each is set.
  check-passwords:
    image: redis:7.4
    network_mode: none
    environment:
      <<: *clickhouse-passwords
      DECISIS_REDIS_PASSWORD: ${DECISIS_REDIS_PASSWORD:-}
      DECISIS_GRAFANA_PASSWORD: ${DECISIS_GRAFANA_PASSWORD:-}
    entrypoint:
      - sh
      - -c
      - |
        weak=$$(env | grep -E '^DECISIS_[A-Z_]+_PASSWORD=' | grep -vE '^[A-Z_]+=[A-Za-z0-9_-]{16,}$$' | cut -d= -f1)
        [ -z "$$weak" ] && exit 0
        echo "Set each of these in .env to 16 or more letters and digits (see docs/running.md):" $$weak >&2
        exit 1

  # With no keys `serve` refuses to listen, and would be restarted for ever. This says so once instead.
  check-keys:
    image: redis:7.4
    network_mode: none
    env_file: *settings
    entrypoint:
      - sh
      - -c
      - |
        [ -n "$$DECISIS_API_KEYS$$DECISIS_API_KEYS_FILE$$DECISIS_OIDC_ISSUER" ] && exit 0
        echo "serve needs DECISIS_API_KEYS or DECISIS_OIDC_ISSUER in .env.settings (see docs/running.md)." >&2
        exit 1

  kafka:
    <<: *long-running
    image: apache/kafka:4.2.2
    ports: ["127.0.0.1:${DECISIS_KAFKA_PORT:-9092}:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:${DECISIS_KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "3"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: "3"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS: "1000"
      KAFKA_TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS: "1000"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *probe
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:19092"]
      timeout: 30s

  redis:
    <<: *long-running
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${DECISIS_REDIS_PASSWORD:-}"]
    ports: ["127.0.0.1:${DECISIS_REDIS_PORT:-6379}:6379"]
    environment:
      REDISCLI_AUTH: ${DECISIS_REDIS_PASSWORD:-}
    volumes: ["redis:/data"]
    depends_on: *after-passwords
    healthcheck:
      <<: *probe
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  clickhouse:
    <<: *long-running
    image: clickhouse/clickhouse-server:26.11
    ports: ["127.0.0.1:${DECISIS_CLICKHOUSE_PORT:-8123}:8123"]
    environment:
      <<: *clickhouse-passwords
      CLICKHOUSE_SKIP_USER_SETUP: "1" # the files below define every login
    ulimits:
      nofile: 262144
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./infra/clickhouse/users.xml:/etc/clickhouse-server/users.xml:ro
      - ./infra/clickhouse/eraser.xml:/etc/clickhouse-server/users.d/eraser.xml:ro
      - ./infra/clickhouse/analyst.xml:/etc/clickhouse-server/users.d/analyst.xml:ro
    depends_on: *after-passwords
    healthcheck:
      <<: *probe
      test: [CMD, wget, --quiet, --spider, -Y, "off", "http://127.0.0.1:8123/ping"]

  migrate:
    <<: *decisis
    build: .
    pull_policy: build
    command: [migrate]
    environment:
      <<: *servers
      DECISIS_CLICKHOUSE_ADMIN_URL: http://admin:${DECISIS_CLICKHOUSE_ADMIN_PASSWORD:-}@clickhouse:8123/decisis
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  parse: {<<: *worker, command: [run, parse]}
  condition-validate: {<<: *worker, command: [run, condition-validate]}
  rule-evaluate: {<<: *worker, command: [run, rule-evaluate]}
  kb-enrich: {<<: *worker, command: [run, kb-enrich]}
  guardrail: {<<: *worker, command: [run, guardrail]}
  segment: {<<: *worker, command: [run, segment]}
  interactive: {<<: *worker, command: [run, interactive]}
  recorder: {<<: *worker, command: [run, recorder]}
  sweeper: {<<: *worker, command: [run, sweeper]}
  monitor: {<<: *worker, command: [monitor]}

  serve:
    <<: [*decisis, *long-running]
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${DECISIS_HTTP_PORT:-8000}:8000"]
    environment: *watched
    depends_on:
      <<: *after-migrate
      check-keys: {condition: service_completed_successfully}
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/ready')"]

  # For people: docker compose run --rm cli status
  cli:
    <<: *decisis
    profiles: [tools]
    command: [status]
    environment:
      <<: *servers
      DECISIS_CLICKHOUSE_AUDITOR_URL: http://auditor:${DECISIS_CLICKHOUSE_AUDITOR_PASSWORD:-}@clickhouse:8123/decisis
      DECISIS_CLICKHOUSE_ERASER_URL: http://eraser:${DECISIS_CLICKHOUSE_ERASER_PASSWORD:-}@clickhouse:8123/decisis

  prometheus:
    <<: *long-running
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:${DECISIS_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - prometheus:/prometheus
      - ./infra/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./infra/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
    healthcheck:
      <<: *probe
      test: [CMD, wget, --quiet, --spider, -Y, "off", "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *long-running
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:${DECISIS_GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${DECISIS_GRAFANA_PASSWORD:-}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - grafana:/var/lib/grafana
      - ./infra/monitoring/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./infra/monitoring/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      <<: *after-passwords
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *probe
      test: [CMD, wget, --quiet, --spider, -Y, "off", "http://127.0.0.1:3000/api/health"]

volumes:
  home:
  kafka:
  redis:
  clickhouse:
  prometheus:
  grafana:
