#!/usr/bin/env bats
# The Python package. The tests are in python/, and DECANT_PYTHON names another interpreter, such as one with torch.

load common

PYTHON=${DECANT_PYTHON:-/usr/bin/python3}

export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$BATS_TEST_DIRNAME/../lib/python:$BATS_TEST_DIRNAME/python

unit() {
    timeout 300 "$PYTHON" -m unittest "$1"
}

need_torch() {
    "$PYTHON" -c 'import torch' 2>/dev/null || skip "$PYTHON has no torch; set DECANT_PYTHON to one that has"
}

# example START: the manual's display whose first line starts so.
example() {
    sed -n "/^\.Sh EXAMPLES/,\$p" "$BATS_TEST_DIRNAME/../man/decant-python.7" | sed -n "/^$1/,/^\.Ed/p" | sed '$d'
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
    need_torch
    unit test_torch
}

@test "Python: an even Dataset has a length, and resumes on any ranks and workers" {
    need_torch
    unit test_even
}

@test "Python: the manual's filter runs" {
    example 'import sys' >filter.py
    ff -f lavfi -i color=white:s=32x32:r=5:d=2 -vf fade=in:0:10 -pix_fmt yuv420p fade.mp4
    same "$(vread fade.mp4 | "$PYTHON" filter.py | tensorcat | cksum)" "$(vread --index 4:10 fade.mp4 | cksum)"
}

@test "Python: the manual's loop over shards runs" {
    need_torch
    example 'import decant.torch' >loop.py
    ff -f lavfi -i testsrc2=s=64x48 -frames:v 1 a.jpg
    echo 7 >a.cls
    tar -cf train-000.tar a.jpg a.cls
    cp train-000.tar train-001.tar
    shardcat index -o train-index.json train-00[01].tar
    same "$("$PYTHON" loop.py | uniq -c | xargs)" "2 torch.Size([2, 3, 224, 224]) tensor(7) a"
}
