apiVersion: 1
providers:
  - { name: followspot, type: file, options: { path: /etc/grafana/provisioning/dashboards } }
