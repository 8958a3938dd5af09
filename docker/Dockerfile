# One image for CPU and CUDA: torch's wheel brings CUDA's libraries, and the host the driver.
# Build it from the top of the repository: docker build -f docker/Dockerfile -t autosub .
FROM python:3.14-slim-trixie

# Triton compiles C at run time. The base image has Python's headers.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1

# Torch has its own layer, which a change of source keeps. PyTorch's index of CPU wheels gives a smaller image.
ARG TORCH_INDEX=
COPY constraints.txt /src/
RUN pip install -c /src/constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
COPY pyproject.toml README.md /src/
COPY search_spaces /src/search_spaces
COPY autosub /src/autosub
RUN pip install -c /src/constraints.txt /src

RUN useradd --create-home --uid 1000 autosub
USER 1000
WORKDIR /home/autosub

# Volumes take their owner from these folders. Without the file, a Ray head asks cloud metadata servers who it is.
RUN mkdir studies mlflow .cache && echo '{}' > ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    MLFLOW_DISABLE_AGENT_HINT=1

CMD ["autosub", "--help"]
