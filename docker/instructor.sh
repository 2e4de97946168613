#!/bin/sh
# The demo's instructor. If the server goes down meanwhile, it is simply run again.
set -eu

tournament() {
    turnstone tournament --server server:8081 "$@"
}

if [ ! -e /tokens/demo.csv ] || ! tournament status demo >/dev/null; then
    tournament create demo.toml >/tokens/new || tournament reissue demo --all >/tokens/new
    mv /tokens/new /tokens/demo.csv
fi
if tournament status demo --json | grep -q '"state":"waiting"'; then
    tournament start demo
fi
tournament status demo --watch
tournament verify demo
tournament export demo
