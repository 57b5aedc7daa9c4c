#!/usr/bin/env bash
# Runs the C tests and the bats tests, and closes with the totals. Usage: run.sh BUILD_FOLDER
set -uo pipefail

tests=$(dirname "$(readlink -f "$0")")
DECANT_BUILD=$(readlink -f "$1")
export DECANT_BUILD

# Both kinds print "ok" or "not ok" for each test. One that dies before it can say so still counts as a failure.
run_all() {
    local source
    for source in "$tests"/unit/*.c; do
        "$DECANT_BUILD/tests/unit/$(basename "$source" .c)" || echo "exit $? from $source"
    done
    bats --tap "$tests"/*.bats </dev/null || echo "exit $? from bats"
}

run_all 2>&1 | awk '
    { print; fflush() }
    /^ok .*# skip/ { skipped++; next }
    /^ok / { passed++ }
    /^not ok / { failed++; explained = 1 }
    /^exit [0-9]+ from / { failed += !explained; explained = 0 }
    END {
        printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
        exit failed || !passed
    }'
