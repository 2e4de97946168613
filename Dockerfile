# The base images are arguments, for a mirror or for stand-ins.
ARG RUST_IMAGE=rust:1.95-slim-bookworm
ARG BASE_IMAGE=debian:bookworm-slim
ARG PYTHON_IMAGE=python:3-slim-bookworm

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package turnstone-cli --bin turnstone \
    && mv target/release/turnstone /turnstone && rm -r target

# The SDK and its dependencies, which all Rust submissions share.
FROM build AS rust-sdk
RUN /turnstone worker --prepare-rust /sdk

# The demo's Python agent: the starter, as it is.
FROM ${PYTHON_IMAGE} AS python-agent
COPY starters/python /agent
WORKDIR /agent
USER 10001:10001
CMD ["python3", "agent.py", "--help"]

FROM ${BASE_IMAGE} AS server
# For games whose rules are a Python file.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 \
    && rm -r /var/lib/apt/lists
# A new volume takes its owner from the folder that it is mounted on.
RUN install -d -m 700 -o 10001 -g 10001 /data /tokens /worker-token && mkdir /tournaments
COPY --from=build /turnstone /usr/local/bin/turnstone
ENV TURNSTONE_DATA=/data
WORKDIR /tournaments
USER 10001:10001
VOLUME /data
EXPOSE 7878 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s CMD ["turnstone", "health"]
CMD ["turnstone", "serve", "--listen", "0.0.0.0:7878", "--http", "0.0.0.0:8080"]

# Builds and plays submissions. Libraries for them go in PACKAGES, such as "python3-numpy".
FROM ${RUST_IMAGE} AS worker
ARG PACKAGES=""
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap python3 nodejs \
        default-jdk-headless libgoogle-gson-java g++ make cmake nlohmann-json3-dev ${PACKAGES} \
    && rm -r /var/lib/apt/lists
COPY --from=rust-sdk /sdk/target/release/deps /opt/rust-sdk/target/release/deps
COPY --from=build /turnstone /usr/local/bin/turnstone
ENV TURNSTONE_RUST_SDK=/opt/rust-sdk
USER 10001:10001
CMD ["turnstone", "worker", "--help"]

# A build that names no target gives the server.
FROM server
