#!/usr/bin/env bats
# The start of what `make corrupt` runs.

load common

@test "a corruption of each kind of file costs no more than that file" {
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/corrupt/run.py" --count 95
}
