#!/usr/bin/env bats
# The training options, on each tool that has them: order, parts, endless epochs, resuming and batches.

load common

# Each of these gives eight records, keyed 0 to 7. In flawed/, number 3 does not decode.
TOOLS=(
    "vread --index 1 {0..7}.mp4"
    "clipsample --frames 2 --sampler segments --jitter {0..7}.mp4"
    "imgcodec decode {0..7}.jpg"
    "shardcat {0..2}.tar"
)

setup_file() {
    local n folder
    cd "$BATS_FILE_TMPDIR" || return
    mkdir good
    ff -f lavfi -i testsrc2=s=128x96:r=10:d=0.8 -pix_fmt yuv420p -preset ultrafast film.mp4
    vread film.mp4 | imgcodec encode --quality 95 -o 'good/{n}.jpg'
    for n in {0..7}; do
        cp film.mp4 "good/$n.mp4"
    done
    cp -r good flawed
    echo "Not found" | tee flawed/3.jpg >flawed/3.mp4
    for folder in good flawed; do
        tar -C $folder -cf $folder/0.tar 0.jpg
        tar -C $folder -cf $folder/1.tar {1..5}.jpg
        tar -C $folder -cf $folder/2.tar {6..7}.jpg
    done
}

setup() {
    set -o pipefail
    unset RANK WORLD_SIZE "${!SLURM_@}"
    cp -r "$BATS_FILE_TMPDIR"/{good,flawed} "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR/good" || return
}

# feed OPTION...: runs $tool.
feed() {
    eval "$tool --random-crop 16 --random-flip --seed 7 $*"
}

keys() {
    query '.meta.key[:1]' | xargs
}

# What each record holds, a line each, without its position.
contents() {
    tensorcat --stats | tail -n +2
}

@test "training: --shuffle permutes by seed and epoch, and changes no draw" {
    for tool in "${TOOLS[@]}"; do
        same "$(feed --shuffle | contents | sort)" "$(feed | contents | sort)"
        same "$(feed --shuffle | query .meta.position | xargs)" "$(echo {0..7})"
        same "$(for options in "" --shuffle "--shuffle --epoch 1" "--shuffle --seed 8"; do
            feed "$options" | keys
        done | sort -u | wc -l)" 4
        [ "$(feed --epoch 1 | contents)" != "$(feed | contents)" ]
        cmp <(feed --shuffle -j 1) <(feed --shuffle -j 5)
    done
}

@test "training: shuffled parts cover every input once, and need a seed" {
    for tool in "${TOOLS[@]}"; do
        same "$(for part in 0 1 2; do feed --shuffle --epoch 2 --part $part/3; done | contents | sort)" \
            "$(feed --epoch 2 | contents | sort)"
        fails 2 'needs --seed' eval "$tool --shuffle --part auto"
        fails 2 'needs --seed' eval "$tool --shuffle --skip 1"
    done
}

@test "training: --part auto follows torchrun, then srun" {
    part() { env "$@" imgcodec decode --part auto {0..7}.jpg | keys; }
    same "$(part)" "$(echo {0..7})"
    same "$(part RANK=3 WORLD_SIZE=4 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2)" "3 7"
    same "$(part SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 WORLD_SIZE=9 SLURM_ARRAY_TASK_ID=5)" "1 4 7"
    same "$(part SLURM_PROCID=0 SLURM_NTASKS=2)" "$(echo {0..7})"
    same "$(RANK=1 WORLD_SIZE=8 imgcodec info --part auto {0..7}.jpg | cut -f1 | xargs)" "file 1.jpg"
    same "$(RANK=1 WORLD_SIZE=8 imgcodec decode {0..7}.jpg | keys)" "$(echo {0..7})"
}

@test "training: --part auto never guesses" {
    refused() { fails 2 "$1" env "${@:2}" vpts --part auto 0.mp4; }
    refused "RANK is 2, which is not below WORLD_SIZE" RANK=2 WORLD_SIZE=2
    refused "RANK is ''" RANK= WORLD_SIZE=2
    refused "WORLD_SIZE is not set" RANK=0
    refused "SLURM_STEP_NUM_TASKS is 'two'" SLURM_STEP_NUM_TASKS=two
    refused "SLURM_PROCID is not set" SLURM_STEP_NUM_TASKS=2
    refused 'give --part .SLURM_ARRAY_TASK_ID/N' SLURM_ARRAY_TASK_ID=4 SLURM_STEP_NUM_TASKS=1
}

@test "training: --repeat is the epochs back to back, with positions running on" {
    for tool in "${TOOLS[@]}"; do
        for epoch in 4 5 6; do feed --shuffle --part 1/2 --epoch $epoch; done >alone
        count=$(query .meta.key <alone | wc -l)
        feed --shuffle --part 1/2 --epoch 4 --repeat | tensorcat --head "$count" >repeated
        same "$(contents <repeated)" "$(contents <alone)"
        same "$(query .meta.position <repeated)" "$(seq 0 $((count - 1)))"
    done
}

@test "training: a pass that gives nothing ends --repeat, and a skipped one does not" {
    cd ../flawed
    tar -cf bad.tar 3.jpg
    tar -cf empty.tar -T /dev/null
    for command in "vread 3.mp4" "clipsample 3.mp4" "imgcodec decode 3.jpg" "shardcat bad.tar" \
        "shardcat empty.tar" "shardcat --skip 5 empty.tar" "vread --start 99 0.mp4"; do
        # shellcheck disable=SC2086 # a command line
        run -1 timeout 20 $command --repeat --on-error skip
        [[ $output == *"a whole pass over the inputs gave nothing"* ]]
    done
    fails 1 'this part has no inputs' imgcodec decode --repeat --part 1/2 0.jpg
    fails 2 'standard input' imgcodec decode --repeat -
    same "$(imgcodec decode --repeat --skip 1 --on-error skip 0.jpg 3.jpg | tensorcat --head 1 | query .meta.position)" 2
}

@test "training: --skip resumes exactly, across epochs and bad inputs" {
    cd ../flawed
    for tool in "${TOOLS[@]}" "shardcat --buffer 3 {0..2}.tar"; do
        feed --shuffle --repeat --on-error skip -j 1 | tensorcat --head 42 >whole
        for skip in 7 8 9 29; do
            query "select(.meta.position | tonumber >= $skip)" <whole >rest
            feed --shuffle --repeat --on-error skip -j 3 --skip $skip | tensorcat --head "$(wc -l <rest)" |
                query . | cmp - rest
        done
    done
}

@test "training: what is skipped is not decoded, and skipped epochs of shards are not read again" {
    same "$(imgcodec decode --skip 1 absent.jpg 0.jpg | keys)" 0
    same "$(imgcodec decode --skip 2 absent.jpg 0.jpg | wc -c)" 0
    same "$(shardcat --skip 3 ../flawed/1.tar | keys)" "4 5"
    same "$(shardcat --repeat --skip 5000 'pipe:echo >>opened; cat 1.tar' | tensorcat --head 1 |
        query .meta.position)" 5000
    [ "$(wc -l <opened)" -lt 100 ]
}

@test "training: --batch equals a pipe through tensorcat" {
    cd ../flawed
    for tool in "${TOOLS[@]}"; do
        for batch in "--batch 3" "--batch 3 --drop-last"; do
            # shellcheck disable=SC2086 # a list of options
            cmp <(feed --shuffle --on-error skip "$batch") <(feed --shuffle --on-error skip | tensorcat $batch)
        done
        same "$(feed --on-error skip --batch 3 | query '.meta.key | fromjson | length' | xargs)" "3 3 1"
    done
    fails 2 'drop-last applies to --batch' vread --drop-last 0.mp4
    fails 2 'takes no --batch' clipsample --plan --batch 2 0.mp4
}

@test "training: large batches are the same whether or not they are written in the background" {
    large() { imgcodec decode --short 384 --dtype f32 --batch 3 "$@" {0..7}.jpg; }
    large --memory 1 >expected
    large | cmp - expected
    large -o named
    cmp named expected
    fails 1 'space' eval 'large >/dev/full'
    large --repeat | head -c 20000000 >/dev/null
}

@test "training: a plan states its positions" {
    same "$(clipsample --plan --skip 6 {0..7}.mp4 | jq -r '.key, .position' | xargs)" "6.mp4 6 7.mp4 7"
}

@test "training: a shuffle buffer that spans many shards keeps few of them open" {
    local shards
    mapfile -t shards < <(printf '1.tar\n%.0s' {1..100})
    shardcat --short 8 "${shards[@]}" | contents | sort >expected
    (ulimit -n 40 && shardcat --short 8 --shuffle -j 2 "${shards[@]}") | contents | sort | cmp - expected
    same "$(wc -l <expected)" 500
}
