#!/usr/bin/env bash
# Runs the tests with the programs in BUILD_FOLDER/address and BUILD_FOLDER/thread.
# Usage: [QUICK=1] run.sh BUILD_FOLDER FUZZ_TARGET...
set -uo pipefail

here=$(dirname "$(readlink -f "$0")")
tests=$(dirname "$here")
build=$1
shift

# Reports go to files, since a test that expects a failure, or passes over a pipeline's status, would hide one.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports"
common=log_path=$reports/report:log_exe_name=1:exitcode=99:allocator_may_return_null=1
# The leak checker of clang 14 now and then crashes on its own guess at a loaded library's thread-local storage.
export ASAN_OPTIONS=$common:intercept_tls_get_addr=0:malloc_context_size=10:quarantine_size_mb=32
export LSAN_OPTIONS="suppressions='$here/leaks.supp':print_suppressions=0"
export UBSAN_OPTIONS=$common:print_stacktrace=1
export TSAN_OPTIONS="$common:suppressions='$here/threads.supp'"
export DECANT_SANITIZED=1
export CFLAGS=-fsanitize=address,undefined # for the tests that link against the library

if [ -n "${QUICK-}" ]; then
    # Those that reach the most parsing and the most threads for their time. The others mostly wait for ffmpeg.
    address=("$tests"/{augment,corrupt,index,kinds,look,manifest,members,released,running,tensorcat,views,where}.bats)
    thread=("$tests"/{index,running}.bats)
else
    # Packing the tools up runs none of their code that the other files do not.
    mapfile -t address < <(printf '%s\n' "$tests"/*.bats | grep -v '/install\.bats$')
    thread=("$tests"/{index,order,running,vscan,vwrite}.bats)
fi

status=0
"$tests/run.sh" "$build/address" "$tests"/unit/*.c "${address[@]}" || status=1
"$tests/fuzz/run.sh" "$build/address" 0 "$@" || status=1
"$tests/run.sh" "$build/thread" "$tests"/unit/{pool,relay}.c "${thread[@]}" || status=1

# An allocation that is refused leaves a warning, and is no fault.
if grep -rliE 'summary|error|fatal|check failed' "$reports" | xargs -r tail -v -n +1 | grep .; then
    echo "The sanitizers made the reports above."
    status=1
fi
exit $status
