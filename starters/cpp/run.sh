#!/bin/sh
# Builds ./agent if a source has changed, then runs it.
set -eu
here=$(dirname "$0")
compiler=${CXX:-c++}

build() (
    cd "$here"
    if echo '#include <nlohmann/json_fwd.hpp>' | $compiler -E -x c++ - >/dev/null 2>&1; then
        # Built aside and then moved, so that two agents can start at once.
        # -rdynamic puts the functions' names in the trace of a crash.
        # shellcheck disable=SC2086
        $compiler -std=c++17 ${CXXFLAGS:--O2} -Wall -rdynamic ./*.cpp -o "agent-$$"
        mv -f "agent-$$" agent
    elif command -v cmake >/dev/null; then
        cmake -S . -B build
        cmake --build build --config Release
        touch agent
    else
        echo "error: install a C++ compiler, and nlohmann-json or CMake; see README.md"
        exit 1
    fi
)

# Standard input and output may be carrying a match, so the build gets neither.
if [ ! -f "$here/agent" ] ||
    [ -n "$(find "$here/" -newer "$here/agent" \( -name '*.[ch]pp' -o -name '*.h' \))" ]; then
    echo "building the agent" >&2
    build </dev/null >&2
fi
exec "$here/agent" "$@"
