# The case models on a GPU, in NVIDIA's container. It needs the NVIDIA Container Toolkit.
#
#   docker compose up                        # or TRITON_TAG=23.04 docker compose up
#   export TRITON_URL=localhost:8001 TRITON_HTTP_URL=localhost:8000
#
# With no GPU, mount ./models instead and remove the "deploy" section.
services:
  triton:
    image: nvcr.io/nvidia/tritonserver:${TRITON_TAG:-26.06}-py3
    # The image model needs these packages. Up to 24.10, numpy 2 corrupts tensors.
    # Only 2.63 (25.11) and later take the second repository.
    command:
      - bash
      - -c
      - >-
        pip install 'numpy<2' grpcio protobuf pillow &&
        if printf '2.63\n%s\n' "$$TRITON_SERVER_VERSION" | sort --version-sort --check=quiet;
        then later=--model-repository=/models-later; fi &&
        exec tritonserver --model-repository=/models $$later --allow-metrics=false
        --backend-config=python,shm-default-byte-size=4194304
    volumes:
      - ./models-gpu:/models:ro
      - ./models-from-25.11:/models-later:ro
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
