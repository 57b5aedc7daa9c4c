# Loaded by every bats file. Each test runs in an empty folder of its own, with the tools on the PATH.

bats_require_minimum_version 1.5.0

DECANT_BUILD=${DECANT_BUILD:-$BATS_TEST_DIRNAME/../build}
PATH=$DECANT_BUILD/bin:$DECANT_BUILD/tests/tools:$PATH

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
}

# ff ARGUMENT...: ffmpeg, quiet and repeatable.
ff() {
    ffmpeg -nostdin -v error -y -threads 1 "$@"
}

# turn VIDEO COPY: the copy is to be shown a quarter turn counterclockwise. FFmpeg 6 changed how that is asked for.
turn() {
    ff -display_rotation 90 -i "$1" -c copy "$2" 2>/dev/null || ff -i "$1" -c copy -metadata:s:v rotate=90 "$2"
}

# A jq filter that writes each number in its shortest form. From 1.7, jq leaves 1.920000 as it found it.
# shellcheck disable=SC2034 # the bats files use it
SHORTEST='walk(if type == "number" then . + 0 else . end)'

# same ACTUAL EXPECTED
same() {
    [ "$1" = "$2" ] || {
        printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2
        return 1
    }
}

# query FILTER: jq over the records on standard input, as tensorcat --json shows them.
query() {
    tensorcat --json | jq -rc "$1"
}

# fails STATUS PATTERN COMMAND...: it exits so, writes nothing, and says one line that matches.
fails() {
    local wanted=$1 pattern=$2 got=0
    shift 2
    "$@" >"$BATS_TEST_TMPDIR/.out" 2>"$BATS_TEST_TMPDIR/.err" || got=$?
    cat "$BATS_TEST_TMPDIR/.err" >&2
    same "exit $got" "exit $wanted"
    same "$(wc -c <"$BATS_TEST_TMPDIR/.out") bytes" "0 bytes"
    same "$(wc -l <"$BATS_TEST_TMPDIR/.err") lines" "1 lines"
    grep -Eq -- "$pattern" "$BATS_TEST_TMPDIR/.err"
}

# overwrite FILE OFFSET [BYTES]: puts these there, which may have printf's escapes, or else standard input.
overwrite() {
    if (($# > 2)); then printf %b "$3"; else cat; fi |
        dd of="$1" bs=4096 seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# blank FILE OFFSET COUNT: puts that many zeros there.
blank() {
    head -c "$3" /dev/zero | overwrite "$1" "$2"
}

# capped MEBIBYTES COMMAND...: with no more memory than that. A sanitizer reserves terabytes of addresses, so
# under one the cap is on each allocation.
capped() (
    if [ -n "${DECANT_SANITIZED-}" ]; then
        export ASAN_OPTIONS=$ASAN_OPTIONS:max_allocation_size_mb=$1
    else
        ulimit -v $(($1 * 1024))
    fi
    "${@:2}"
)

# eventually COMMAND...: tries it until it succeeds, for up to a minute.
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || return
        sleep 0.02
    done
}

# has_ended PID: it is gone, or only waits to be reaped.
has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# Skips the rest of a test where the tools cannot be traced.
need_strace() {
    [ -z "${DECANT_SANITIZED-}" ] || skip 'the leak checker cannot be traced'
    strace -o /dev/null true || skip 'processes cannot be traced here'
}
