{{/* Which workers there are, and what each gets. A template that takes a `pod` is given (dict "root" $ "name" NAME). */}}

{{- define "decisis.name" -}}
{{ .root.Release.Name }}-{{ .name }}
{{- end }}

{{- define "decisis.selector" -}}
app.kubernetes.io/name: decisis
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "decisis.metadata" -}}
name: {{ include "decisis.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "decisis.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* Every worker, against the flow of requests, which is the order of an upgrade. */}}
{{- define "decisis.order" -}}
{{ concat (list "recorder" "segment") (reverse .Values.stages) (list "fused" "interactive" "serve" "sweeper" "monitor") | join " " }}
{{- end }}

{{/* The workers that this release runs. */}}
{{- define "decisis.running" -}}
{{- $left := ternary .Values.stages (list "fused") .Values.fused }}
{{- range include "decisis.order" . | splitList " " }}
{{- if and (not (has . $left)) (get $.Values.workers .).replicas }}{{ . }} {{ end }}
{{- end }}
{{- end }}

{{/* Not empty if the pod is one of `for`. */}}
{{- define "decisis.gets" -}}
{{- $names := list "all" .pod.name }}
{{- if has .pod.name (list "interactive" "fused") }}{{ $names = concat $names .pod.root.Values.stages }}{{ end }}
{{- range .for }}{{ if has . $names }}yes{{ end }}{{ end }}
{{- end }}

{{/* Not empty if KEDA sets the pod's replicas. */}}
{{- define "decisis.scales" -}}
{{- if and .root.Values.autoscaling.enabled (get .root.Values.workers .name).maxReplicas }}yes{{ end }}
{{- end }}

{{- define "decisis.kind" -}}
{{ hasKey .root.Values.volumes .name | ternary "StatefulSet" "Deployment" }}
{{- end }}

{{- define "decisis.tag" -}}
{{- $values := .root.Values }}
{{- $tag := $values.image.tag }}
{{- $passed := false }}
{{- range include "decisis.order" .root | splitList " " }}
{{- if and $passed (eq . $.name) }}{{ $tag = $values.upgrade.from }}{{ end }}
{{- if eq . $values.upgrade.reached }}{{ $passed = true }}{{ end }}
{{- end }}
{{- $tag }}
{{- end }}
