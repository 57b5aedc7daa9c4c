#!/usr/bin/env bats
# What a release wrote opens whole in every later one. Each folder of released/ is one release's, and never changes.
# shellcheck disable=SC2317 # the functions are called by name

load common

RELEASES=("$BATS_TEST_DIRNAME"/released/*/)

# in_each_release FUNCTION: runs it in a copy of each folder.
in_each_release() {
    local release
    [ -d "${RELEASES[0]}" ]
    for release in "${RELEASES[@]}"; do
        cp -r "$release" "$BATS_TEST_TMPDIR/"
        cd "$BATS_TEST_TMPDIR/$(basename "$release")" || return
        "$1"
    done
}

@test "released streams are copied byte for byte, and hold what they held" {
    streams() {
        for stream in *.stream; do
            tensorcat "$stream" | cmp - "$stream"
        done
        diff <(tensorcat --json ./*.stream | jq -S '.meta, .tensors') <(jq -S '.meta, .tensors' records.jsonl)
    }
    in_each_release streams
}

@test "released streams open in Python" {
    streams() {
        same "$(cat ./*.stream | PYTHONPATH=$BATS_TEST_DIRNAME/../lib/python /usr/bin/python3 -B -c '
import sys, decant
for record in decant.read(sys.stdin):
    print(record.meta["key"], *sorted(record))')" "$(jq -r '[.meta.key] + (.tensors | keys) | join(" ")' records.jsonl)"
    }
    in_each_release streams
}

@test "a released shard gives the same samples, and agrees with its index" {
    shard() {
        same "$(shardcat --short 4 pets-000.tar | query '.key, .tensors')" "$(query '.key, .tensors' <samples.stream)"
        same "$(shardcat check pets-000.tar | jq -r .status)" ok
        same "$(shardcat list --count pets-000.tar) $(wc -c <pets-000.tar)" \
            "$(jq -r '.shardlist[] | "\(.nsamples) \(.filesize)"' pets-index.json)"
    }
    in_each_release shard
}

@test "a rerun of pack finds a released shard right, and writes the same index" {
    rerun() {
        mkdir members
        tar -C members -xf pets-000.tar --exclude '*.cls'
        cp pets-index.json old-index.json
        local before
        before=$(stat -c '%i %y' pets-000.tar)
        shardcat pack --label-by-folder -o 'pets-%03d.tar' members
        same "$(stat -c '%i %y' pets-000.tar)" "$before"
        diff <(jq -S . pets-index.json) <(jq -S . old-index.json)
    }
    in_each_release rerun
}

@test "a released audit report is resumed" {
    resume() {
        run -1 vpts --check --resume report.jsonl talk.mp4 cut.mp4 new.mp4 $'odd "\xff".mp4' empty.mp4
        same "$(grep '^{' <<<"$output" | jq -r .source)" new.mp4
    }
    in_each_release resume
}

# A checkpoint holds only a position, which means nothing under another order.
@test "a seed gives the draws that it gave, and the order that 0.3 gave" {
    order() {
        shardcat --shuffle --seed 7 --epoch 1 --buffer 4 --interleave 1 --random-crop 4 --random-flip pets-000.tar{,} |
            query '[.key, .tensors["png:crop", "png:flip"].value]' >found
        diff <(sort found) <(sort order.jsonl)
        diff found "$BATS_TEST_DIRNAME/released/0.3/order.jsonl"
    }
    in_each_release order
}

@test "a seed gives the order that 0.3 gave through an index, in a mixture and from interleaved shards" {
    first_nine() {
        shardcat --shuffle --seed 7 "$@" | tensorcat --head 9 | query .key | xargs
    }
    orders() {
        same "$(first_nine --epoch 1 pets-index.json{,})" 'dog/0 dog/0 cat/0 cat/1 cat/1 cat/0'
        same "$(first_nine --repeat --weights 2,1 pets-index.json{,})" 'cat/0 cat/0 dog/0 cat/1 dog/0 dog/0 cat/0 cat/1 cat/1'
        same "$(first_nine --buffer 4 pets-000.tar{,})" 'cat/0 cat/1 cat/1 dog/0 dog/0 cat/0'
    }
    in_each_release orders
}

@test "a seed gives plain files the order that 0.2 gave them" {
    ff -f lavfi -i color=s=2x2 -frames:v 8 -start_number 0 %d.png
    same "$(imgcodec decode --shuffle --seed 7 --epoch 1 --part 1/2 . | query .key | xargs)" './2.png ./3.png ./7.png ./0.png'
}

@test "a released file of places is read as it stands" {
    cd "$BATS_TEST_DIRNAME/released/0.3"
    same "$(shardcat --shuffle --seed 7 cats-index.json | query .key | sort | xargs)" 'cat/0 cat/1'
}

# This is how a Dataset resumes, and needs no torch. python/test_torch.py gives the same states to one.
@test "a released state goes on with the samples that it had left" {
    cd "$BATS_TEST_DIRNAME/released/0.3"
    PYTHONPATH=$BATS_TEST_DIRNAME/../lib/python /usr/bin/python3 -B -c '
import json, decant, decant._state
for saved in map(json.loads, open("states.jsonl")):
    state = decant._state.parse_state(saved["state"])
    options = ["--skip", str(state.position), "--order-id", state.order] + ["--even"] * state.even
    print([record.meta["key"] for record in decant.run(saved["argv"] + options)] == saved["rest"])' >"$BATS_TEST_TMPDIR/agree"
    same "$(xargs <"$BATS_TEST_TMPDIR/agree")" "True True"
}
