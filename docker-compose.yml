# docker compose up                            the server, for this machine alone
# TURNSTONE_NETWORK=tls docker compose up      the server, for a class; docker/networks.yml has the choices
# docker compose --profile demo up             and two agents, which play tournaments/demo.toml to its end
# docker compose --profile hosted up           and workers, which play the submissions in CLASS
#
# docs/instructors/guides/docker.md explains each of these.

x-build: &build
  context: .
  # Each is taken from the environment, if it is set there.
  args: [RUST_IMAGE, BASE_IMAGE, PYTHON_IMAGE, PACKAGES]

x-demo: &demo
  profiles: [demo]
  init: true
  restart: on-failure
  depends_on:
    server: {condition: service_healthy}

x-agent: &agent
  <<: *demo
  volumes: ["tokens:/tokens:ro", "./docker:/demo:ro"]
  healthcheck: {disable: true}

x-sandboxes: &sandboxes
  build: {<<: *build, target: worker}
  init: true
  # Docker's own profiles refuse the user namespaces that a sandbox is made of.
  security_opt: ["seccomp=unconfined", "apparmor=unconfined"]

x-admin: &admin
  build: {<<: *build, target: server}
  init: true
  user: root
  working_dir: /class
  entrypoint: sh /scripts/as-owner.sh
  environment: {TURNSTONE_HTTP: "server:8081"}
  healthcheck: {disable: true}

services:
  server:
    extends: {file: docker/networks.yml, service: "${TURNSTONE_NETWORK:-local}"}
    build: {<<: *build, target: server}
    # The script reads the settings as root, and then runs the server as the image's own user.
    user: root
    entrypoint: sh /scripts/with-settings.sh
    # Port 8081 is for the other containers. It accepts tokens without TLS, so never publish it.
    command: >
      turnstone serve --config server.toml --listen 0.0.0.0:7878 --http 0.0.0.0:8080
      --private-http 0.0.0.0:8081 --workers 0 --worker-token-file /worker-token/token
    environment: [TURNSTONE_PUBLIC_URL, TURNSTONE_DOWNLOADS]
    volumes: ["data:/data", "worker-token:/worker-token", "./tournaments:/tournaments:ro", "./docker:/scripts:ro"]
    restart: unless-stopped
    stop_grace_period: 30s
    logging: {driver: json-file, options: {max-size: 20m, max-file: "5"}}

  instructor:
    <<: *demo
    build: {<<: *build, target: server}
    command: sh /demo/instructor.sh
    volumes: ["data:/data:ro", "tokens:/tokens", "./tournaments:/tournaments:ro", "./docker:/demo:ro"]
    healthcheck: {disable: true}

  rust-agent:
    <<: *agent
    build: {<<: *build, target: server}
    command: sh /demo/agent.sh rust turnstone connect minimax

  python-agent:
    <<: *agent
    build: {<<: *build, target: python-agent}
    command: sh /demo/agent.sh python python3 -u agent.py

  worker:
    <<: *sandboxes
    profiles: [hosted]
    command: turnstone worker --server server:8081 --token-file /worker-token/token --workers ${WORKERS:-auto}
    volumes: ["worker-token:/worker-token:ro"]
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on:
      server: {condition: service_healthy}

  runner:
    <<: *admin
    profiles: [hosted]
    command: tournament run ${ASSIGNMENT:-hw5.toml} --out results
    volumes: ["data:/data:ro", "${CLASS:-./tournaments/sample-class}:/class", "./docker:/scripts:ro"]
    depends_on:
      server: {condition: service_healthy}

  # A `tournament` command or `backup`, for the server: docker compose run --rm --volume FOLDER:/class admin COMMAND
  admin:
    <<: *admin
    profiles: [command]
    # SQLite writes beside a store even to read it.
    volumes: ["data:/data", "./docker:/scripts:ro"]

  # Any command, with no server: docker compose run --rm --volume FOLDER:/class turnstone COMMAND
  turnstone:
    <<: *sandboxes
    profiles: [command]
    user: root
    working_dir: /class
    entrypoint: sh /scripts/as-owner.sh
    volumes: ["./docker:/scripts:ro"]
    network_mode: none

volumes:
  data:
  tokens:
  worker-token:
