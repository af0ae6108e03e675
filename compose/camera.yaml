# The camera board: docker compose -f compose/camera.yaml up -d
# For a network camera, put its URL in the config and set CAMERA=/dev/null.
name: followspot-camera

services:
  segmentation:
    extends: { file: common.yaml, service: on-a-board }
    build: { target: segmentation }
    command: [segmentation, --config, /config/followspot.toml]
    devices: ["${CAMERA:-/dev/video0}:/dev/video0"]
    group_add: [video]
    volumes: ["data:/data"]
    mem_limit: ${MEMORY:-512m}

volumes:
  data:
