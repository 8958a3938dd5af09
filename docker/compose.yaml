# A Ray head, workers and MLflow on one host. docs/clusters.md says how to use it.
name: autosub

x-image: &image
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args: {TORCH_INDEX: "${TORCH_INDEX:-}"}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *image
  networks: [cluster]
  shm_size: 2gb

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}

services:
  head:
    <<: *node
    command:
      - sh
      - -c
      - >-
        exec ray start --block --head --port=6379 --include-dashboard=false --node-ip-address=$$(hostname -i)
        --num-cpus=${HEAD_CPUS:-0} --num-gpus=0 --object-store-memory=1000000000
    environment:
      <<: *ray
      AUTOSUB_DATA: /data
      MLFLOW_TRACKING_URI: http://mlflow:5000
    volumes:
      - ${AUTOSUB_DATA:-.}:/data:ro
      - studies:/home/autosub/studies
      - cache:/home/autosub/.cache
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/head/6379"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *node
    command:
      - sh
      - -c
      - >-
        exec ray start --block --address=head:6379 --node-ip-address=$$(hostname -i)
        --num-cpus=${WORKER_CPUS:-2} --object-store-memory=1000000000
    environment: *ray
    depends_on:
      head: {condition: service_healthy}
    restart: on-failure

  mlflow:
    <<: *image
    command: >-
      mlflow server --host=0.0.0.0 --port=5000 --workers=1
      --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
      --backend-store-uri=sqlite:///mlflow/mlflow.db --artifacts-destination=mlflow/artifacts
    environment:
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    networks: [cluster, published]
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    volumes: ["mlflow:/home/autosub/mlflow"]

networks:
  cluster:
    internal: true  # no route to the outside
  published:  # an internal network cannot publish a port
    driver_opts: {com.docker.network.bridge.enable_ip_masquerade: "false"}

volumes:
  cache:
  mlflow:
  studies:
