#!/usr/bin/env bats
# clipsample, on 48 frames at 25 a second with a keyframe every twelve.

load common
load videos

setup_file() {
    export VIDEO=$BATS_FILE_TMPDIR/a.mp4
    film "$VIDEO" "${OPEN_H264[@]}"
}

# plans INDEX OPTION...
plans() {
    same "$(clipsample --plan "${@:2}" "$VIDEO" | jq -c .index)" "$1"
}

# shaped SHAPE OPTION...
shaped() {
    same "$(clipsample "${@:2}" "$VIDEO" | query .tensors.video.shape)" "$1"
}

@test "a record holds the frames that it names, with their times" {
    clipsample "${STRIPES[@]}" --clips 2 --frames 3 "$VIDEO" >clips.stream
    same "$(numbers <clips.stream)" "0 12 23 24 36 47"
    same "$(values video:index <clips.stream)" "0 12 23 24 36 47"
    same "$(values video:pts_seconds <clips.stream)" "0 0.48 0.92 0.96 1.44 1.88"
    same "$(query '[.tensors.video.shape, .meta["video:frames"]]' <clips.stream)" '[[2,3,2,8,1],"48"]'
}

@test "its pixels are vread's, from a pipe too" {
    vread --index 0,7,13,20,27,34,40,47 "$VIDEO" | tensorcat --to raw >wanted
    clipsample "$VIDEO" | tensorcat --to raw | cmp - wanted
    piped "$VIDEO" clipsample | tensorcat --to raw | cmp - wanted
}

@test "uniform rounds ties to even, or down by --rule floor" {
    plans '[[0,24,47]]' --frames 3
    plans '[[0,2,5]]' --frames 3 --end 0.24
    plans '[[24]]' --frames 1
    plans '[[0,9,19,28,38]]' --frames 5 --rule floor
    plans '[[46,46,47,47]]' --frames 4 --start 1.84
}

@test "uniform with --fps counts frames from the duration" {
    plans '[[0,24,47]]' --fps 2
    plans '[[0,47]]' --fps 2 --frame-multiple 2
    plans '[[0,16,31,47]]' --fps 1 --min-frames 3 --frame-multiple 2
    plans '[[0,47]]' --fps 20 --frames 2
    fails 1 'too few for a multiple of 64' clipsample --fps 1 --frame-multiple 64 "$VIDEO"
}

@test "segments takes the middle of each part, or with --jitter any frame of it" {
    plans '[[6,18,30,42]]' --sampler segments --frames 4
    for seed in 1 2 3; do
        clipsample --plan --sampler segments --frames 4 --jitter --seed $seed "$VIDEO"
    done >plans
    same "$(jq -c '.index[0] | map(. / 12 | floor)' plans | uniq)" '[0,1,2,3]'
    same "$(jq -s 'map(.index) | unique | length' plans)" 3
}

@test "regular-indices spreads the starts that leave room for a clip" {
    plans '[[0,4,8],[19,23,27],[39,43,47]]' --sampler regular-indices --clips 3 --frames 3 --stride 4
    plans '[[10,11],[19,20]]' --sampler regular-indices --clips 2 --frames 2 --range 10:20
}

@test "random-indices draws every start in its range and no other" {
    clipsample --plan --sampler random-indices --clips 60 --frames 2 --stride 5 --range 10:13 --seed 1 "$VIDEO" >plan
    same "$(jq -c '.index | unique' plan)" '[[10,15],[11,16],[12,17]]'
}

@test "regular-times takes the frame showing at each time" {
    plans '[[0,2,5],[17,20,22],[35,37,40]]' --sampler regular-times --every 0.7 --interval 0.1 --frames 3
    plans '[[25,26]]' --sampler regular-times --every 0.5 --frames 2 --range 1:1.5
}

@test "random-times starts within its range" {
    clipsample --plan --sampler random-times --clips 60 --frames 2 --interval 0.2 --range 1:1.12 --seed 1 "$VIDEO" >plan
    same "$(jq -c '.index | map(select(.[0] < 28)) | unique' plan)" '[[25,30],[26,31],[27,32]]'
    same "$(jq '.index | flatten | max <= 33' plan)" true
}

@test "a seed repeats the draw, for any -j, and the plan is what gets decoded" {
    local options=(--sampler random-indices --clips 3 --frames 2)
    clipsample "${options[@]}" "${STRIPES[@]}" -j 1 "$VIDEO" >drawn.stream
    options+=(--seed "$(query .meta.seed <drawn.stream)")
    clipsample "${options[@]}" "${STRIPES[@]}" -j 4 "$VIDEO" | cmp - drawn.stream
    same "$(clipsample --plan "${options[@]}" "$VIDEO" | jq -r '.index | flatten | join(" ")')" "$(numbers <drawn.stream)"
}

@test "policies fill a clip that runs past the end" {
    local late=(--sampler regular-indices --frames 5 --range 45:46)
    plans '[[45,46,47,47,47]]' "${late[@]}"
    plans '[[45,46,47,45,46]]' "${late[@]}" --policy wrap
    fails 1 'runs past the end' clipsample "${late[@]}" --policy error "$VIDEO"
    plans '[[0,25,0]]' --sampler regular-times --every 1 --interval 1 --frames 3 --policy wrap
}

@test "--snap moves frames, or a clip's start, only within its distance" {
    plans '[[0,12,24,36,47]]' --frames 5 --snap 0.04
    plans '[[0,12,31,47]]' --frames 4 --snap 0.16
    plans '[[12,14,16]]' --sampler regular-indices --frames 3 --stride 2 --range 14:15 --snap 0.1
    same "$(clipsample "${STRIPES[@]}" --frames 4 --snap 1 "$VIDEO" | numbers)" "0 12 36 36"
}

@test "--start and --end narrow the video, but indices stay the whole video's" {
    plans '[[10,19]]' --frames 2 --start 0.4 --end 0.8
    fails 1 'no frame starts in that range' clipsample --start 5 "$VIDEO"
}

@test "sizes for vision-language models" {
    shaped '[1,2,56,56,3]' --frames 2 --multiple 28
    shaped '[1,2,24,32,3]' --frames 2 --multiple 8 --max-pixels 800
    shaped '[1,2,112,140,3]' --frames 2 --multiple 28 --min-pixels 12000
    shaped '[1,6,24,32,3]' --fps 4 --frame-multiple 2 --multiple 8 --total-pixels 2400
}

@test "options that do not suit the sampler are misuse" {
    fails 2 'expected.*uniform' clipsample --sampler best "$VIDEO"
    fails 2 'needs --every' clipsample --sampler regular-times "$VIDEO"
    fails 2 'stride applies to' clipsample --stride 2 "$VIDEO"
    fails 2 'jitter applies to' clipsample --jitter "$VIDEO"
    fails 2 'expected frame numbers' clipsample --sampler random-indices --range 0.5:3 "$VIDEO"
    fails 2 'start before its end' clipsample --sampler random-times --range 2:1 "$VIDEO"
    fails 2 'frames' clipsample --frames 0 "$VIDEO"
}
