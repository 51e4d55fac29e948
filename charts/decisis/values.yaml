# docs/kubernetes.md explains these values.
#
# `{worker}` in a setting, in a Secret's name or key, or in serviceAccountName stands for each pod's own name, such as
# `parse`, `serve` or `migrate`.
# `for` lists the pods that get something, or is [all]. `interactive` and `fused` get whatever the stages get.

image:
  repository: "" # build the Dockerfile, and push it to your registry
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For an upgrade in order: the workers that come after `reached` keep the image tag `from`.
upgrade:
  from: ""
  reached: ""

# Every pod's variables. DECISIS_KAFKA is required.
settings:
  DECISIS_NAMESPACE: decisis

# An existing ConfigMap, for the files of tenants, sources and roles. It is mounted at /etc/decisis/config.
configMap: ""

# Keys of existing Secrets, by the variable that they set. Each is mounted as a file. One with no `name` is not used.
secrets:
  DECISIS_REDIS_URL: {name: decisis, key: redis-url, for: [parse, condition-validate, recorder, sweeper, serve]}
  DECISIS_CLICKHOUSE_URL: {name: decisis, key: clickhouse-url, for: [all]}
  DECISIS_CLICKHOUSE_ADMIN_URL: {name: decisis, key: clickhouse-admin-url, for: [migrate]}
  DECISIS_SIGNING_KEY_FILE: {name: decisis, key: signing.pem, for: [sweeper]}
  DECISIS_PUBLIC_KEY_FILE: {name: decisis, key: public.pem, for: [sweeper, serve]}
  # It holds only hashes. From it, `condition-validate` learns how each tenant is spelt.
  DECISIS_API_KEYS_FILE: {name: decisis, key: api-keys.toml, for: [serve, condition-validate]}

  DECISIS_KAFKA_SASL_PASSWORD: {name: "", key: password, for: [all]}
  DECISIS_KAFKA_CA_FILE: {name: "", key: ca.crt, for: [all]}
  DECISIS_KAFKA_CERT_FILE: {name: "", key: tls.crt, for: [all]}
  DECISIS_KAFKA_KEY_FILE: {name: "", key: tls.key, for: [all]}
  DECISIS_KAFKA_KEY_PASSWORD: {name: "", key: key-password, for: [all]}
  DECISIS_KAFKA_OAUTH_CLIENT_SECRET: {name: "", key: client-secret, for: [all]}
  DECISIS_SCHEMA_REGISTRY_PASSWORD: {name: "", key: password, for: [parse, serve]}
  DECISIS_SCHEMA_REGISTRY_CA_FILE: {name: "", key: ca.crt, for: [parse, serve]}
  DECISIS_REDIS_CA_FILE: {name: "", key: ca.crt, for: [parse, condition-validate, recorder, sweeper, serve]}
  DECISIS_CLICKHOUSE_CA_FILE: {name: "", key: ca.crt, for: [all]}
  DECISIS_CLICKHOUSE_AUDITOR_URL: {name: "", key: clickhouse-auditor-url, for: [serve]}
  DECISIS_CLICKHOUSE_ERASER_URL: {name: "", key: clickhouse-eraser-url, for: [serve]}
  DECISIS_OIDC_CLIENT_SECRET: {name: "", key: oidc-client-secret, for: [serve]}
  DECISIS_MODEL_API_KEY: {name: "", key: model-api-key, for: [rule-evaluate, kb-enrich, serve]}
  OTEL_EXPORTER_OTLP_HEADERS: {name: "", key: otlp-headers, for: [parse, condition-validate, rule-evaluate, kb-enrich, guardrail, segment, serve]}

# With `fused`, one worker takes the place of these stages.
fused: false
stages: [parse, condition-validate, rule-evaluate, kb-enrich, guardrail]

# Each may also have `resources` and `settings` of its own. With autoscaling, one that has `maxReplicas` scales on the
# lag of the topics that it `reads`.
workers:
  parse: {replicas: 1, maxReplicas: 4, reads: [intake, operators]}
  condition-validate: {replicas: 1, maxReplicas: 4, reads: [parsed]}
  rule-evaluate: {replicas: 1, maxReplicas: 4, reads: [validated]}
  kb-enrich: {replicas: 1, maxReplicas: 4, reads: [evaluated]}
  guardrail: {replicas: 1, maxReplicas: 4, reads: [enriched]}
  fused: {replicas: 1, maxReplicas: 4, reads: [intake, operators]}
  segment: {replicas: 2, reads: [guarded, guarded-interactive]} # a new one must first copy the docket, so it is scaled by hand
  interactive: {replicas: 2, reads: [interactive]}
  recorder: {replicas: 1, maxReplicas: 4, reads: [traces]}
  sweeper: {replicas: 1}
  monitor: {replicas: 1}
  serve: {replicas: 2}

migrate:
  enabled: true

# The volume of each `segment` pod keeps its copy of the docket and its transactional id. That of each `serve` pod keeps
# what waits while Kafka is down.
volumes:
  segment: 20Gi
  serve: 1Gi
  storageClassName: ""

resources:
  requests: {cpu: 250m, memory: 384Mi}
  limits: {memory: 2Gi}

terminationGracePeriodSeconds: 60
serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
extraVolumes: []
extraVolumeMounts: []

# It needs KEDA.
autoscaling:
  enabled: false
  lagThreshold: 5000
  triggerAuthentication: "" # an existing one, with KEDA's own Kafka login

# It needs the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}

networkPolicy:
  enabled: true
  # Who may connect, as NetworkPolicy peers. An empty list admits nobody.
  apiFrom: [{podSelector: {}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  # Where the pods may connect, besides DNS: TCP ports, on any host unless `to` lists peers.
  egress:
    kafka: {ports: [9092, 9093, 9094, 9096, 9098], for: [all]}
    redis: {ports: [6379, 6380], for: [parse, condition-validate, recorder, sweeper, serve]}
    clickhouse: {ports: [8123, 8443], for: [all]}
    registry: {ports: [443, 8081], for: [parse, serve]} # a Schema Registry
    https: {ports: [443], for: [rule-evaluate, kb-enrich, serve]} # sources, the model and the identity provider
    traces: {ports: [4318], for: [parse, condition-validate, rule-evaluate, kb-enrich, guardrail, segment, serve]}
