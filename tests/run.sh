#!/usr/bin/env bash
# Runs the C tests and the bats tests, and closes with the totals. Usage: run.sh BUILD_FOLDER [FILE...]
set -uo pipefail

tests=$(dirname "$(readlink -f "$0")")
DECANT_BUILD=$(readlink -f "$1")
export DECANT_BUILD
shift
(($#)) || set -- "$tests"/unit/*.c "$tests"/*.bats

# Both kinds print "ok" or "not ok" for each test. One that dies before it can say so still counts as a failure.
run_file() {
    local output
    output=$({
        case $1 in
        *.c) "$DECANT_BUILD/tests/unit/$(basename "$1" .c)" ;;
        *) bats --tap "$1" ;;
        esac || echo "exit $? from $1"
    } 2>&1)
    flock "$DECANT_BUILD" cat <<<"$output"
}
export -f run_file

# A file to each core, and the longest first, so that the cores finish together.
# shellcheck disable=SC2011,SC2016 # the names are the project's own, and $1 is the inner shell's
ls -S "$@" | xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'run_file "$1"' - | awk '
    { print; fflush() }
    /^ok .*# skip/ { skipped++; next }
    /^ok / { passed++ }
    /^not ok / { failed++; explained = 1 }
    /^exit [0-9]+ from / { failed += !explained; explained = 0 }
    END {
        printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
        exit failed || !passed
    }'
