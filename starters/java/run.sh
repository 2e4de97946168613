#!/bin/sh
# Builds the agent as the server will, if a source has changed. Then runs it.
set -eu
here=$(dirname "$0")

sources=$(
    cd "$here" && echo "${GSON_JAR:-}"
    find . -path ./target -prune -o -type f \( -name '*.java' -o -name '*.jar' \) -exec cksum {} + | sort
)
if [ ! -f "$here/target/agent.jar" ] || [ "$sources" != "$(cat "$here/target/sources.built" 2>/dev/null)" ]; then
    # Standard input and output may be carrying a match, so the build gets neither.
    (cd "$here" && java -XX:TieredStopAtLevel=1 client/Build.java) </dev/null >&2
    printf '%s\n' "$sources" >"$here/target/sources.built"
fi
exec java -XX:+UseSerialGC -jar "$here/target/agent.jar" "$@"
