#!/bin/sh
# Builds ./agent as the server will, if a source has changed. Then runs it.
set -euf
here=$(dirname "$0")
compiler=${CXX:-c++}
# The checksum of CMakeLists.txt as it came. That one builds what `compile` does, so it needs no CMake.
unedited='3264771268 3189'
newline='
'

# The agent's files that match these tests of `find`, but for builds, tests and backups.
files() {
    find . -type d \( -name '.?*' -o -name build -o -name 'cmake-build-*' -o -name old -o -name backup \
        -o -name backups -o -name bak -o -name test -o -name tests -o -name bench -o -name examples \) \
        -prune -o "$@" -print | sort
}

without_tests() { grep -viE '[/_.-](unit)?(tests?|bench)($|[_.-])' || true; }

has_main() { grep -qE '^ *(int|auto) +main *\(' "$1"; }

# Sets $main to the file at which the program starts.
choose_main() {
    main=
    for file in $(printf '%s\n' "$units" | grep -x ./agent.cpp) $(printf '%s\n' "$units" | grep -vx ./agent.cpp); do
        if ! has_main "$file" || ! grep -q turnstone.hpp "$file"; then continue; fi
        [ -z "$main" ] || echo "warning: this runs $main, but the server may run $file or refuse both; submit only one of them"
        main=${main:-$file}
    done
    main=${main:-./agent.cpp}
}

# Compiles the main file and its helpers: those beside it, and those that include one of your headers.
compile() {
    flags=${CXXFLAGS:--O2}
    IFS=$newline
    units=$(printf '%s\n' "$sources" | grep -E '\.(c|cc|cpp|cxx)$' | without_tests)
    choose_main
    set --
    for folder in $(files -type d); do set -- "$@" -idirafter "$folder"; done
    inputs=$main
    for file in $units; do
        # shellcheck disable=SC2086
        if has_main "$file" || grep -h '^ *#include' $sources | grep -qF -e "\"${file##*/}\"" -e "/${file##*/}\""; then
            continue
        elif [ "${file%/*}" != "${main%/*}" ] && ! grep -q '#include *"' "$file"; then
            continue
        elif [ "${file##*.}" = c ]; then
            object=$aside/$(printf %s "$file" | tr / _).o
            (unset IFS && $compiler $flags -pthread "$@" -x c -c "$file" -o "$object")
            file=$object
        fi
        inputs=$inputs$newline$file
    done
    # shellcheck disable=SC2086
    set -- "$@" $inputs
    unset IFS
    # -rdynamic puts the functions' names in the trace of a crash.
    # shellcheck disable=SC2086
    $compiler -std=c++17 $flags -pthread -Wall -rdynamic "$@" -o "$aside/agent"
}

# Prints the programs that the build has made, here or aside.
programs() {
    { find "$aside" -name CMakeFiles -prune -o "$@" -print && files "$@"; } | without_tests
}

build() (
    cd "$here"
    # Built aside and then moved, so that two agents can start at once.
    aside=build/run-$$
    trap 'rm -rf "$aside"' EXIT
    mkdir -p "$aside" && touch "$aside/began"
    if [ -f Makefile ] || [ -f makefile ] || [ -f GNUmakefile ]; then
        make -B
    elif { [ ! -f CMakeLists.txt ] || [ "$(tr -d '\r' <CMakeLists.txt | cksum)" = "$unedited" ]; } &&
        echo '#include <nlohmann/json_fwd.hpp>' | $compiler -E -x c++ - >/dev/null 2>&1; then
        compile
    elif command -v cmake >/dev/null; then
        cmake --log-level=WARNING -S . -B "$aside" -DCMAKE_BUILD_TYPE=Release \
            -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD/$aside" -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$PWD/build"
        cmake --build "$aside"
    else
        echo "error: install CMake. If you have not changed CMakeLists.txt, a C++ compiler and nlohmann-json are enough; see README.md"
        exit 1
    fi
    made=$(programs -type f -perm -u+x -newer "$aside/began" \( ! -name '*.*' -o -name '*.out' \))
    program=$(printf '%s\n' "$made" | grep -m 1 '/agent$' || printf '%s\n' "$made")
    if [ ! -f "$program" ]; then
        echo "error: the build must make one program, or one called agent. It made: ${made:-none}"
        exit 1
    fi
    [ "$program" = ./agent ] || mv -f "$program" agent
)

sources=$(cd "$here" && files -type f | grep -E '\.(c|cc|cpp|cxx|h|hh|hpp|hxx|cmake)$|/CMakeLists.txt$|[Mm]akefile$')
checksums=$(cd "$here" && printf '%s\n' "$sources" | tr '\n' '\0' | xargs -0 cksum)
if [ ! -f "$here/agent" ] || [ "$checksums" != "$(cat "$here/build/sources.built" 2>/dev/null)" ]; then
    echo "building the agent" >&2
    # Standard input and output may be carrying a match, so the build gets neither.
    build </dev/null >&2
    printf '%s\n' "$checksums" >"$here/build/sources.built"
fi
exec "$here/agent" "$@"
