# The strong board: docker compose -f compose/robot.yaml up -d
# With no robot, end that with `detection`. Add `--profile monitoring` for Prometheus and Grafana.
name: followspot

services:
  detection:
    extends: { file: common.yaml, service: on-a-board }
    build: { target: detection }
    command: [detection, --config, /config/followspot.toml]
    volumes: ["data:/data"]
    mem_limit: ${MEMORY:-1g}

  control:
    extends: { file: common.yaml, service: on-a-board }
    build: { target: control }
    command: [control, --config, /config/followspot.toml, --serial, /dev/robot]
    devices: ["${SERIAL:-/dev/ttyACM0}:/dev/robot"]
    group_add: [dialout]
    mem_limit: 256m

  prometheus:
    extends: { file: common.yaml, service: confined }
    profiles: [monitoring]
    image: prom/prometheus:v2.53.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/tmp/prometheus
      - --storage.tsdb.retention.size=128MB
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ../deploy/prometheus:/etc/prometheus:ro
      - ${BOARD:-/etc/followspot}:/config:ro
    mem_limit: 512m

  grafana:
    extends: { file: common.yaml, service: confined }
    profiles: [monitoring]
    image: grafana/grafana:11.1.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_PATHS_DATA: /tmp/grafana
      GF_PATHS_PLUGINS: /tmp/grafana/plugins
      GF_SECURITY_ADMIN_PASSWORD__FILE: /config/keys/token
    volumes:
      - ../deploy/grafana:/etc/grafana/provisioning:ro
      - ${BOARD:-/etc/followspot}:/config:ro
    mem_limit: 384m

volumes:
  data:
