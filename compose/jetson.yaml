# Detection on TensorRT; deploy/Dockerfile says what BASE and deploy/wheels must hold.
#     docker compose -f compose/robot.yaml -f compose/jetson.yaml up -d
services:
  detection:
    build: { target: jetson }
    runtime: nvidia
    group_add: [video]
    mem_limit: ${MEMORY:-4g}
