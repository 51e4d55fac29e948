{{- if .Values.migrate.enabled }}
{{- $pod := dict "root" $ "name" "migrate" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "decisis.metadata" $pod | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  template:
    {{- include "decisis.pod" $pod | nindent 4 }}
{{- end }}
