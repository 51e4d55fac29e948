{{- /* What values.schema.json cannot say. This renders nothing. */}}
{{- $workers := include "decisis.order" . | splitList " " }}
{{- $named := concat (keys .Values.workers) (compact (list .Values.upgrade.reached)) }}
{{- range concat (values .Values.secrets) (values .Values.networkPolicy.egress) }}
{{- $named = concat $named (without .for "all" "migrate") }}
{{- end }}
{{- range $named }}
{{- if not (has . $workers) }}
{{- fail (printf "There is no worker %q. The workers are %s." . (join ", " $workers)) }}
{{- end }}
{{- end }}

{{- $given := keys .Values.settings }}
{{- range $name, $worker := .Values.workers }}
{{- $given = concat $given (keys ($worker.settings | default dict)) }}
{{- if and (include "decisis.scales" (dict "root" $ "name" $name)) (or (not $worker.reads) (gt (int $worker.replicas) (int $worker.maxReplicas))) }}
{{- fail (printf "workers.%s cannot scale: it must read a topic, and its maxReplicas must be at least its replicas." $name) }}
{{- end }}
{{- end }}
{{- range $given }}
{{- if hasSuffix "_FILE" . }}
{{- if (get $.Values.secrets . | default dict).name }}
{{- fail (printf "%s is under both `settings` and `secrets`. Remove one." .) }}
{{- end }}
{{- else if or (hasKey $.Values.secrets .) (hasKey $.Values.secrets (printf "%s_FILE" .)) }}
{{- fail (printf "%s would be in the clear in every manifest. Put it in a Secret, and name that under `secrets`." .) }}
{{- end }}
{{- if has . (list "DECISIS_HOME" "DECISIS_HEALTH_HOST" "DECISIS_HEALTH_PORT") }}
{{- fail (printf "The chart sets %s, for its volumes and probes. Remove it from `settings`." .) }}
{{- end }}
{{- end }}

{{- if ne (empty .Values.upgrade.from) (empty .Values.upgrade.reached) }}
{{- fail "Set both upgrade.from and upgrade.reached, or neither." }}
{{- end }}
{{- if not (.Values.secrets.DECISIS_SIGNING_KEY_FILE).name }}
{{- fail "secrets.DECISIS_SIGNING_KEY_FILE must name a Secret. A key that the sweeper made would be lost with its pod." }}
{{- end }}
{{- if and .Values.workers.serve.replicas (not (or (.Values.secrets.DECISIS_API_KEYS_FILE).name .Values.settings.DECISIS_OIDC_ISSUER (.Values.workers.serve.settings).DECISIS_OIDC_ISSUER)) }}
{{- fail "serve needs secrets.DECISIS_API_KEYS_FILE or settings.DECISIS_OIDC_ISSUER. To do without it, set workers.serve.replicas to 0." }}
{{- end }}
{{- if gt (len .Release.Name) 40 }}
{{- fail "Give the release a name of at most 40 characters, since each object's name begins with it." }}
{{- end }}
