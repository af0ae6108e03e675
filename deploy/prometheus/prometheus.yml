# /config is the strong board's folder from `followspot init --boards`.
global: { scrape_interval: 5s, evaluation_interval: 5s }
rule_files: [alerts.yml]
scrape_configs:
  - job_name: followspot
    scheme: https
    tls_config: { ca_file: /config/keys/ca.pem, server_name: followspot }
    authorization: { credentials_file: /config/keys/token }
    file_sd_configs: [{ files: [/config/prometheus-targets.json] }]
