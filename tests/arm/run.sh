#!/usr/bin/env bash
# Runs C tests under qemu. Each must pass, with the same digests of its results as on this machine, which may go on
# to test kernels of its own.
# Usage: run.sh BUILD_FOLDER TEST...
set -euo pipefail

build=$1
shift
for test; do
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/arm/$test" | tee "$build/arm/$test.out"
    "$build/$test" | sed -n "1,$(wc -l <"$build/arm/$test.out")p" | diff - "$build/arm/$test.out"
done
echo "Arm gives the same results as $(uname -m)."
