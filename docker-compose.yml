# docker compose up                   the server; docs/run-a-tournament.md has the rest
# docker compose --profile demo up    and two agents, which play tournaments/demo.toml to its end

x-build: &build
  context: .
  # Each is taken from the environment, if it is set there.
  args: [RUST_IMAGE, BASE_IMAGE, PYTHON_IMAGE]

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

services:
  server:
    build: {<<: *build, target: server}
    command: turnstone serve --config server.toml --listen 0.0.0.0:7878 --http 0.0.0.0:8080
    environment: [TURNSTONE_PUBLIC_URL]
    ports: ["${AGENT_PORT:-7878}:7878", "${WEB_PORT:-8080}:8080"]
    volumes: ["data:/data", "./tournaments:/tournaments:ro"]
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

volumes:
  data:
  tokens:
