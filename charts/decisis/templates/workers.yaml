{{- range $name := include "decisis.running" . | splitList " " | compact }}
{{- $pod := dict "root" $ "name" $name }}
---
apiVersion: apps/v1
kind: {{ include "decisis.kind" $pod }}
metadata:
  {{- include "decisis.metadata" $pod | nindent 2 }}
spec:
  {{- if not (include "decisis.scales" $pod) }}
  replicas: {{ (get $.Values.workers $name).replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "decisis.selector" $pod | nindent 6 }}
  {{- if hasKey $.Values.volumes $name }}
  serviceName: {{ include "decisis.name" $pod }}
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ get $.Values.volumes $name | quote }}}}
        {{- with $.Values.volumes.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- else if has $name (list "sweeper" "monitor") }}
  strategy: {type: Recreate}
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  template:
    {{- include "decisis.pod" $pod | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "decisis.metadata" $pod | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # an outage of Kafka makes every pod unready, and must not block a node's drain
  selector:
    matchLabels:
      {{- include "decisis.selector" $pod | nindent 6 }}
{{- end }}
