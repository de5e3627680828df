# The case models on a GPU, in NVIDIA's container. It needs the NVIDIA Container Toolkit.
#
#   docker compose up                        # or TRITON_TAG=23.04 docker compose up
#   export TRITON_URL=localhost:8001 TRITON_HTTP_URL=localhost:8000
#
# With no GPU, mount ./models instead and remove the "deploy" section.
services:
  triton:
    image: nvcr.io/nvidia/tritonserver:${TRITON_TAG:-24.10}-py3
    # The image model needs these packages. These servers corrupt tensors under numpy 2.
    command:
      - bash
      - -c
      - >-
        pip install 'numpy<2' grpcio protobuf pillow &&
        exec tritonserver --model-repository=/models --allow-metrics=false
        --backend-config=python,shm-default-byte-size=4194304
    volumes:
      - ./models-gpu:/models:ro
    ports:
      - 127.0.0.1:8000:8000
      - 127.0.0.1:8001:8001
    shm_size: 2gb
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
