# docker compose up                   the server; docs/run-a-tournament.md has the rest
# docker compose --profile demo up    and two agents, which play tournaments/demo.toml to its end
# docker compose --profile hosted up  and workers, which play the hand-ins in CLASS; see docs/hosted.md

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

services:
  server:
    build: {<<: *build, target: server}
    command: >
      turnstone serve --config server.toml --listen 0.0.0.0:7878 --http 0.0.0.0:8080
      --workers 0 --worker-token-file /worker-token/token
    environment: [TURNSTONE_PUBLIC_URL, TURNSTONE_DOWNLOADS]
    ports: ["${AGENT_PORT:-7878}:7878", "${WEB_PORT:-8080}:8080"]
    volumes: ["data:/data", "worker-token:/worker-token", "./tournaments:/tournaments:ro"]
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
    command: turnstone worker --server server:8080 --token-file /worker-token/token --workers ${WORKERS:-0}
    volumes: ["worker-token:/worker-token:ro"]
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on:
      server: {condition: service_healthy}

  runner:
    profiles: [hosted]
    build: {<<: *build, target: server}
    init: true
    user: root
    working_dir: /class
    entrypoint: sh /scripts/as-owner.sh
    command: tournament run ${ASSIGNMENT:-hw5.toml} --http server:8080 --out results
    volumes: ["data:/data:ro", "${CLASS:-./tournaments/sample-class}:/class", "./docker:/scripts:ro"]
    healthcheck: {disable: true}
    depends_on:
      server: {condition: service_healthy}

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
