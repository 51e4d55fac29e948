{{- range $name := include "decisis.running" . | splitList " " | compact }}
{{- $pod := dict "root" $ "name" $name }}
{{- $worker := get $.Values.workers $name }}
{{- $prefix := $.Values.settings.DECISIS_NAMESPACE }}
{{- if include "decisis.scales" $pod }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "decisis.metadata" $pod | nindent 2 }}
spec:
  scaleTargetRef:
    kind: {{ include "decisis.kind" $pod }}
    name: {{ include "decisis.name" $pod }}
  minReplicaCount: {{ $worker.replicas }}
  maxReplicaCount: {{ $worker.maxReplicas }}
  triggers:
    {{- range $worker.reads }}
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $.Values.settings.DECISIS_KAFKA }}
        consumerGroup: {{ $prefix }}.{{ eq $name "fused" | ternary "parse" $name }}
        topic: {{ $prefix }}.{{ . }}
        lagThreshold: {{ int $.Values.autoscaling.lagThreshold | quote }}
        offsetResetPolicy: earliest
        version: 2.8.0 # KEDA's default is a protocol older than Kafka 4 supports
        {{- with $.Values.settings.DECISIS_KAFKA_AWS_REGION }}
        awsRegion: {{ quote . }} # KEDA does not take it from a TriggerAuthentication
        {{- end }}
      {{- with $.Values.autoscaling.triggerAuthentication }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
