#!/usr/bin/env bash
# Fuzzes each target for SECONDS; with 0, only gives it its seeds. Usage: run.sh BUILD_FOLDER SECONDS TARGET...
# What the fuzzer learns is kept for the next run, in corpus/. An input that fails is left in findings/.
set -euo pipefail

build=$1 seconds=$2
shift 2
export UBSAN_OPTIONS=print_stacktrace=1

"$(dirname "$0")/seeds.sh" "$build" "$build/seeds"
status=0
for target; do
    log=$build/findings/$target.log
    mkdir -p "$build/findings" "$build/corpus/$target"
    case $target in
    pattern | time | augment) longest=256 ;;
    container | picture) longest=9000 ;;
    *) longest=4096 ;;
    esac
    if "$build/fuzzer" "--target=$target" "-max_total_time=$seconds" "-runs=$((seconds ? -1 : 0))" \
        "-max_len=$longest" -timeout=25 -malloc_limit_mb=512 "-artifact_prefix=$build/findings/$target-" \
        "$build/corpus/$target" "$build/seeds/$target" >"$log" 2>&1; then
        echo "ok - fuzz $target: $(grep -a '^Done' "$log")"
    else
        grep -av '^#[0-9]' "$log" | tail -n 60
        echo "not ok - fuzz $target: to see it again, run $build/fuzzer --target=$target FILE"
        status=1
    fi
done
exit $status
