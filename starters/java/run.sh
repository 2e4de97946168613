#!/bin/sh
# Builds the agent if a source has changed, then runs it.
set -eu
here=$(dirname "$0")
jar=$here/target/agent.jar
gson=${GSON_JAR:-/usr/share/java/gson.jar}

# Agent.java may have been moved into a package, or under src.
main=$here/Agent.java
[ -f "$main" ] || main=$(find "$here/" -name Agent.java | sort | head -n 1)
if [ -z "$main" ]; then
    echo "error: there is no Agent.java in $here" >&2
    exit 1
fi
package=$(sed -n 's/^[^a-z/*]*package  *\([A-Za-z0-9_.]*\) *;.*/\1/p' "$main" | head -n 1)

build() (
    if [ -f "$gson" ]; then
        # Built aside and then moved, so that two agents can start at once.
        aside=$here/target/build-$$
        trap 'rm -rf "$aside"' EXIT
        mkdir -p "$aside"
        # javac finds each package that is used, in the folder of its name.
        javac -encoding UTF-8 -cp "$gson" -d "$aside/classes" \
            -sourcepath "$here:$here/src:$here/src/main/java" "$(dirname "$main")"/*.java
        jar --create --file "$aside/agent.jar" -C "$aside/classes" .
        mv -f "$aside/agent.jar" "$jar"
    elif command -v mvn >/dev/null; then
        mvn --quiet --batch-mode --file "$here/pom.xml" package
    else
        echo "error: install Maven, or set GSON_JAR to a Gson jar; see README.md"
        exit 1
    fi
)

# Standard input and output may be carrying a match, so the build gets neither.
if [ ! -f "$jar" ] ||
    [ -n "$(find "$here/" -newer "$jar" \( -name '*.java' -o -name pom.xml \))" ]; then
    build </dev/null >&2
fi
exec java -cp "$jar:$gson" "${package:+$package.}Agent" "$@"
