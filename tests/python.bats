#!/usr/bin/env bats
# The Python package. The tests are in python/, and DECANT_PYTHON names another interpreter, such as one with torch.

load common

PYTHON=${DECANT_PYTHON:-/usr/bin/python3}

unit() {
    PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$BATS_TEST_DIRNAME/../lib/python:$BATS_TEST_DIRNAME/python \
        timeout 300 "$PYTHON" -W error::ResourceWarning -m unittest "$1"
}

@test "Python: read and write agree with the tools, and refuse what is malformed" {
    unit test_records
}

@test "Python: run never takes a failure for the end, and leaves no process" {
    unit test_run
}

@test "Python: memory is used again only once nothing refers to it" {
    unit test_memory
}

@test "Python: ranks and workers divide the inputs and the machine" {
    unit test_share
}

@test "Python: Dataset under DataLoader workers and torchrun" {
    "$PYTHON" -c 'import torch' 2>/dev/null || skip "$PYTHON has no torch; set DECANT_PYTHON to one that has"
    unit test_torch
}
