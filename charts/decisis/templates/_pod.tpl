{{/* The pod of a worker, of `serve` or of `migrate`. */}}
{{- define "decisis.pod" -}}
{{- $pod := . }}
{{- $name := .name }}
{{- $values := .root.Values }}
{{- $own := get $values.workers $name | default dict }}
{{- $secrets := dict }}
{{- range $variable, $secret := $values.secrets }}
{{- if and $secret.name (include "decisis.gets" (dict "pod" $pod "for" $secret.for)) }}
{{- $_ := set $secrets $variable (dict "name" (replace "{worker}" $name $secret.name) "key" (replace "{worker}" $name $secret.key)) }}
{{- end }}
{{- end }}
{{- $headers := $secrets.OTEL_EXPORTER_OTLP_HEADERS }}
{{- $files := omit $secrets "OTEL_EXPORTER_OTLP_HEADERS" -}}
metadata:
  labels:
    {{- include "decisis.selector" . | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  # A Service named decisis-redis would set DECISIS_REDIS_PORT, and so on.
  enableServiceLinks: false
  automountServiceAccountToken: false
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ replace "{worker}" $name . | quote }}
  {{- end }}
  terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
  {{- if eq $name "migrate" }}
  restartPolicy: Never
  {{- else }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "decisis.selector" . | nindent 10 }}
  {{- end }}
  {{- range $field, $given := dict "imagePullSecrets" $values.image.pullSecrets "nodeSelector" $values.nodeSelector "tolerations" $values.tolerations }}
  {{- if $given }}
  {{ $field }}: {{ toJson $given }}
  {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: {{ $name }}
      image: {{ printf "%s:%s" $values.image.repository (include "decisis.tag" .) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      {{- if eq $name "serve" }}
      args: [serve, --host, 0.0.0.0, --port, "8000"]
      {{- else if has $name (list "migrate" "monitor") }}
      args: [{{ $name }}]
      {{- else }}
      args: [run, {{ $name }}]
      {{- end }}
      env:
        - {name: DECISIS_HOME, value: /var/lib/decisis}
        - {name: DECISIS_HEALTH_HOST, value: 0.0.0.0}
        - {name: DECISIS_HEALTH_PORT, value: "9100"}
        {{- range $variable, $value := mergeOverwrite (deepCopy $values.settings) ($own.settings | default dict) }}
        {{- /* As JSON, a million is not written 1e+06. */}}
        - name: {{ $variable }}
          value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "{worker}" $name | quote }}
        {{- end }}
        {{- range $variable, $_ := $files }}
        - {name: {{ trimSuffix "_FILE" $variable }}_FILE, value: /etc/decisis/secrets/{{ $variable }}}
        {{- end }}
        {{- with $headers }}
        - name: OTEL_EXPORTER_OTLP_HEADERS # OpenTelemetry reads no file
          valueFrom: {secretKeyRef: {{ toJson . }}}
        {{- end }}
      {{- if ne $name "migrate" }}
      {{- $probed := eq $name "serve" | ternary "http" "health" }}
      ports:
        - {name: health, containerPort: 9100}
        {{- if eq $name "serve" }}
        - {name: http, containerPort: 8000}
      lifecycle:
        preStop: {sleep: {seconds: 5}} # until the Service has stopped sending it requests
        {{- end }}
      startupProbe:
        httpGet: {path: /live, port: {{ $probed }}}
        periodSeconds: 2
        timeoutSeconds: 5
        failureThreshold: 90
      livenessProbe:
        httpGet: {path: /live, port: {{ $probed }}}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /ready, port: {{ $probed }}}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      resources: {{ mergeOverwrite (deepCopy $values.resources) ($own.resources | default dict) | toJson }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: home, mountPath: /var/lib/decisis}
        - {name: tmp, mountPath: /tmp}
        - {name: secrets, mountPath: /etc/decisis/secrets, readOnly: true}
        {{- if $values.configMap }}
        - {name: config, mountPath: /etc/decisis/config, readOnly: true}
        {{- end }}
        {{- range $values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    {{- range $values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
    {{- if not (hasKey $values.volumes $name) }}
    - {name: home, emptyDir: {}}
    {{- end }}
    - {name: tmp, emptyDir: {}}
    - name: secrets
      projected:
        defaultMode: 288 # 0440
        sources:
          {{- range $variable, $secret := $files }}
          - secret:
              name: {{ quote $secret.name }}
              items: [{key: {{ quote $secret.key }}, path: {{ $variable }}}]
          {{- end }}
    {{- with $values.configMap }}
    - {name: config, configMap: {name: {{ quote . }}}}
    {{- end }}
{{- end }}
