# Gives the worker the host's GPUs. Keep to one worker: each would declare them all.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
