# All three services and the simulated robot, at http://127.0.0.1:8470/
#     docker compose -f compose/demo.yaml up
name: followspot-demo

services:
  demo:
    extends: { file: common.yaml, service: followspot }
    build: { target: demo }
    command: [run]
    mem_limit: 768m
