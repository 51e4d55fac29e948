{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $name := include "decisis.running" . | splitList " " | concat (ternary (list "migrate") list .Values.migrate.enabled) | compact }}
{{- $pod := dict "root" $ "name" $name }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "decisis.metadata" $pod | nindent 2 }}
  {{- if eq $name "migrate" }}
  annotations: # before the job, which runs before the rest of the release exists
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
spec:
  podSelector:
    matchLabels:
      {{- include "decisis.selector" $pod | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty `from` would admit everyone, so it is left out. */}}
  ingress:
    {{- if and $policy.metricsFrom (ne $name "migrate") }}
    - {ports: [{port: 9100}], from: {{ toJson $policy.metricsFrom }}}
    {{- end }}
    {{- if and $policy.apiFrom (eq $name "serve") }}
    - {ports: [{port: 8000}], from: {{ toJson $policy.apiFrom }}}
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $policy.egress }}
    {{- if include "decisis.gets" (dict "pod" $pod "for" .for) }}
    - ports:
        {{- range .ports }}
        - port: {{ . }}
        {{- end }}
      {{- with .to }}
      to: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
