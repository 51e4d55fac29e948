{{- if .Values.workers.serve.replicas }}
{{- $pod := dict "root" $ "name" "serve" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "decisis.metadata" $pod | nindent 2 }}
spec:
  selector:
    {{- include "decisis.selector" $pod | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
{{- end }}
