# Who can reach the server of docker-compose.yml. TURNSTONE_NETWORK names one of these.
# AGENT_PORT and WEB_PORT move the ports, and HOST_ADDRESS picks one of the machine's addresses.

x-open: &open
  ports: ["${HOST_ADDRESS:-0.0.0.0}:${AGENT_PORT:-7878}:7878", "${HOST_ADDRESS:-0.0.0.0}:${WEB_PORT:-8080}:8080"]

services:
  # The default: this machine alone, or an HTTPS proxy on it.
  local:
    ports: ["127.0.0.1:${AGENT_PORT:-7878}:7878", "127.0.0.1:${WEB_PORT:-8080}:8080"]
    environment: [TURNSTONE_PRIVATE_PORTS=true]

  # Any machine, by TLS with tournaments/cert.pem and tournaments/key.pem.
  tls:
    <<: *open
    environment: [TURNSTONE_TLS_CERT=cert.pem, TURNSTONE_TLS_KEY=key.pem]

  # Any machine, with tokens unencrypted.
  trusted:
    <<: *open
    environment: [TURNSTONE_ALLOW_PLAIN_TEXT=true]

  # Any machine, as tournaments/server.toml says. With no certificate there, it serves guests only.
  public:
    <<: *open
