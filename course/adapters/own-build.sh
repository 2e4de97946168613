# Shell functions for a submission that has a build of its own. The recipe puts them before its script.
# They leave two files in .turnstone: `notes` for the student, and `program`, the path of what was made.
# shellcheck shell=sh disable=SC2119,SC2120,SC3013  # The recipe passes the arguments, and every sh has -nt.

mkdir -p .turnstone
: >>.turnstone/notes
# With one old time on every file, whatever is newer has been made by the build.
touch .turnstone/start
find . -exec touch -t 200001010000 {} +
# Object files would only take up the room that a program has for its own files.
trap 'find "$AGENT" -type f -name "*.o" -exec rm -f {} +' EXIT

note() { printf '%s\n' "$1" >>"$AGENT/.turnstone/notes"; }

# A product that was submitted would pass for up to date, so each goes first. With -n -t -B, make
# changes nothing and prints `touch FILE` for every file that it has a rule for.
make() {
    command make -n -t -B "$@" 2>/dev/null | {
        folder=.
        while IFS= read -r line; do
            case $line in
            *": Entering directory "*) folder=${line#*directory ?} && folder=${folder%?} ;;
            *": Leaving directory "*) folder=. ;;
            "touch "*) drop_product "$folder" "${line#touch }" ;;
            esac
        done
    }
    command make "$@"
}

# A rule that does nothing but `chmod` cannot make its file again.
drop_product() {
    if [ -f "$1/$2" ] && [ ! "$1/$2" -nt "$AGENT/.turnstone/start" ] &&
        ! (cd "$1" && command make -s -n -B "$2" 2>/dev/null | awk '!/^chmod /{other=1} END{exit other || !NR}'); then
        rm -f "$1/$2"
        note "dropped $2: the Makefile makes it again"
    fi
}

# Runs the Makefile in the folder $1, unless that would start the program whose name is $2, which
# might wait for an opponent until the build's time is up.
run_makefile() (
    cd "$1" || exit
    if [ -n "$2" ] && command make -n 2>/dev/null | grep -E '^(python3?|node|java) ' | grep -qF -e "$2"; then
        note "skipped the Makefile: it starts the program"
    else
        make
    fi
)

# Builds the CMake project in the folder $1, as the C++ starter's run.sh does.
run_cmake() (
    cd "$1" || exit
    # An editor writes its own version of CMake as the least. As a range, an older one may try too.
    sed -E 's/(cmake_minimum_required *\( *VERSION +)((3\.[2-9][0-9]|[4-9]\.[0-9]+)(\.[0-9]+)?[ )])/\13.16...\2/' \
        CMakeLists.txt >CMakeLists.new && mv CMakeLists.new CMakeLists.txt &&
        cmake --log-level=WARNING -S . -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON &&
        cmake --build build
)

# Keeps the lines of $made that match the pattern, or with -v those that do not, unless none would be left.
prefer() { made=$(printf '%s\n' "$made" | grep -iE "$@" || printf '%s\n' "$made"); }

# Succeeds if the build has made one program. With $1 as `script`, a binary is only a script's helper.
choose_program() {
    made=$(find . \( -name CMakeFiles -o -name venv -o -name .venv \) -prune -o ! -type d -newer .turnstone/start -print | LC_ALL=C sort |
        while IFS= read -r path; do
            case ${path##*/} in *.out | *.exe) ;; *.*) continue ;; esac
            [ -f "$path" ] && [ -x "$path" ] || continue
            if [ "$(head -c 2 "$path" | tr -d '\0')" = '#!' ] || { [ "$1" != script ] && ! grep -qI '' "$path"; }; then
                printf '%s\n' "${path#./}"
            fi
        done | grep -viE '(^|[/_.-])(unit)?(tests?|bench(marks?)?)($|[/_.-])' || true)
    all=$made
    prefer '^[^/]*$'
    prefer '(^|/)(ttt|pbrain-[^/]*)$'
    prefer '(^|/)agent$'
    case $made in
    '') return 1 ;;
    *'
'*)
        note "the build made several programs: $(printf %s "$made" | tr '\n' ' ')"
        return 1
        ;;
    esac
    [ "$all" = "$made" ] || note "chose $made among the programs that the build made: $(printf %s "$all" | tr '\n' ' ')"
    printf '%s\n' "$made" >.turnstone/program
}
