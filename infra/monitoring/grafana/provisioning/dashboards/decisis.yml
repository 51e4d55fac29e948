apiVersion: 1
providers:
  - name: decisis
    type: file
    options:
      path: /etc/grafana/dashboards
