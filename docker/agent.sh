#!/bin/sh
# agent.sh ENTRANT COMMAND...: waits for the entrant's token, and plays the demo with it.
set -eu

until [ -e /tokens/demo.csv ]; do
    sleep 1
done
TURNSTONE_TOKEN=$(grep "^$1," /tokens/demo.csv | cut -d, -f2)
export TURNSTONE_TOKEN
shift
exec "$@" --server server --lobby demo
