#!/usr/bin/env bats
# Views, copies, windows of audio and padded batches.

load common
load records
load pictures

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc2=s=96x64 -frames:v 1 0.png
    ff -f lavfi -i testsrc2=s=64x48:r=10:d=3 -f lavfi -i 'aevalsrc=n/32768:s=1000:d=3' -pix_fmt yuv420p -c:a pcm_s16le 0.mov
    ff -i 0.mov 0.wav
    cp 0.png 0.seg.png
    echo 7 >0.cls
    tar -cf all.tar 0.cls 0.mov 0.png 0.wav
    printf 'P5 1 2 255 \1\2' >a.pgm
    printf 'P5 2 1 255 \3\4' >b.pgm
    tar -cf sizes.tar a.pgm b.pgm
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/* .
}

fields() {
    query '[.tensors | to_entries[] | select(.key | contains(":") | not) | "\(.key)\(.value.shape)"] | sort | join(" ")'
}

@test "a view is what its options give alone, after the common ones" {
    imgcodec decode --short 20 --augment invert --view a --crop 9 --view b --augment gray --layout chw 0.png >views
    tensorcat --select image.a --to raw views | cmp - <(raw --short 20 --augment invert --crop 9 0.png)
    tensorcat --select image.b --to raw views | cmp - <(raw --short 20 --augment 'invert gray' --layout chw 0.png)
    same "$(query '.meta | [.["image.a:width", "image.b:augment", "image:width"]]' <views)" '["96","invert gray",null]'
}

@test "a count stacks views and their attributes, from a file or a pipe" {
    options=(--seed 1 --chunk 2 --end 0.2 --layout cthw --view a --short 6 --view b:3 --random-crop 8)
    vread "${options[@]}" 0.mov >views
    same "$(fields <views)" "video.a[3,2,6,8] video.b[3,3,2,8,8]"
    same "$(query '.tensors | .["video.b:index"].value, (.["video.b:crop"].value | unique | length)' <views)" \
        $'[[0,1],[0,1],[0,1]]\n3'
    ff -i 0.mov -an -c copy 0.ts
    same "$(vread "${options[@]}" - <0.ts | fields)" "$(fields <views)"
}

@test "in a sample, views replace pictures and videos, and all else comes once" {
    shardcat --audio --sampler uniform --frames 2 --view a --crop 4 --view b:2 --crop 2 all.tar >views
    same "$(fields <views)" "cls[] mov.a[1,2,4,4,3] mov.b[2,1,2,2,2,3] png.a[4,4,3] png.b[2,2,2,3] wav[3000,1]"
    same "$(query '.tensors | has("mov:audio")' <views)" true
    echo x >0.png.a
    tar -cf taken.tar 0.png.a 0.png
    fails 1 'would make a second png.a' shardcat --view a taken.tar
}

@test "transform makes the views that decode makes, also in a batch" {
    options=(--seed 1 --random-resized-crop 8 --augment hue=-0.5:0.5 --view a --view b:2)
    imgcodec decode --batch 2 0.png 0.seg.png | imgcodec transform "${options[@]}" | tensorcat --json | jq -S . >later
    imgcodec decode --batch 2 "${options[@]}" 0.png 0.seg.png | tensorcat --json | jq -S . | diff - later
}

@test "options after a preset go to all its views, until another" {
    same "$(imgcodec decode --preset dino --random-resized-crop 4 --view more --short 2 0.png | fields)" \
        "image.global1[3,4,4] image.global2[3,4,4] image.local[8,3,4,4] image.more[3,2,3]"
}

@test "views that cannot be are refused" {
    fails 2 'that name already' imgcodec decode --view a --view a 0.png
    fails 2 'letters, digits' imgcodec decode --view a,b 0.png
    fails 2 'before any other view' imgcodec decode --view a --preset simclr 0.png
    fails 2 'only records hold' shardcat pack --view a -o new.tar all.tar
    fails 2 'only records hold' vwrite --affine -o new.mp4 0.mov
    fails 1 'view b: a crop of 99x99' imgcodec decode --view a --view b --crop 99 0.png
    fails 1 'cannot stack' imgcodec decode --seed 1 --view a:9 --short 9:99 0.png
}

@test "copies have their own crops, clips and windows, and all else alike" {
    shardcat --seed 1 --shuffle --copies 3 --random-crop 8 --sampler random-indices --frames 2 --audio \
        --audio-seconds 0.002 --random-start all.tar | tensorcat --json >copies
    same "$(jq -r '[.meta.copy, .meta.position, .tensors.cls.value] | join("")' copies | xargs)" "007 107 207"
    for name in png:crop mov:index mov:audio wav; do
        same "$name $(jq -c ".tensors[\"$name\"].value" copies | sort -u | wc -l)" "$name 3"
    done
    same "$(jq '.tensors | .["mov:audio"].value[0][0][0] * 32768 - .["mov:index"].value[0][0] * 100 | round | fabs' copies | xargs)" \
        "0 0 0"
}

@test "each copy's frames are those of its plan" {
    options=(--seed 1 --copies 3 --sampler random-indices --frames 1 0.mov)
    clipsample --plan "${options[@]}" | jq '.index[0][0]' | paste -sd, >index
    clipsample "${options[@]}" | tensorcat --select video --to raw |
        cmp - <(vread --index "$(<index)" 0.mov | tensorcat --select video --to raw)
}

@test "copies stay apart in transform, and a bad input is reported once" {
    same "$(imgcodec decode --copies 3 0.png | imgcodec transform --seed 1 --random-crop 8 | query '.tensors["image:crop"]')" \
        "$(imgcodec decode --copies 3 --seed 1 --random-crop 8 0.png | query '.tensors["image:crop"]')"
    fails 1 '0.cls' imgcodec decode --copies 3 0.cls
}

@test "under --even a stand-in gives all the copies of a bad input" {
    same "$(imgcodec decode --even --copies 2 --on-error skip 0.png 0.cls 2>/dev/null |
        query '[.meta.position, .meta.copy, .tensors.valid.value] | join(":")' | xargs)" \
        "0:0:true 0:1:true 1:0:false 1:1:false"
}

@test "a video without audio gets silence where the options settle its shape, and is otherwise told how" {
    ff -i 0.mov -an -c copy 1.mov
    tar -cf both.tar 0.mov 1.mov
    local shape=(--audio --audio-seconds 0.003 --sample-rate 1000 --channels 1 --batch 2)
    same "$(vread --chunk all "${shape[@]}" 1.mov 0.mov | query '.tensors | [.audio.value[0], .["audio:length"].value]')" \
        '[[[0],[0],[0]],[0,3]]'
    same "$(shardcat --sampler uniform --clips 2 --copies 2 "${shape[@]}" both.tar | query '.tensors["mov:audio:length"].value' | xargs)" \
        '[[3,3],[3,3]] [[0,0],[0,0]]'
    same "$(clipsample "${shape[@]}" 0.mov - <1.mov | query .tensors.audio.shape)" '[2,1,3,1]'
    same "$(vread --index 0 "${shape[@]}" 0.mov <(ff -i 1.mov -c copy -f mpegts -) | query .tensors.audio.shape)" '[2,3,1]'
    run -1 clipsample --audio --batch 2 -o a.stream 0.mov 1.mov
    [[ $output == *'1.mov: it lacks audio, '*'--audio-seconds, --sample-rate and --channels'* ]]
}

@test "--audio-seconds cuts or pads, and counts what is real" {
    same "$(vread --chunk 2s --audio-seconds 1.5 0.wav | query '.tensors | [.audio.shape[0], .["audio:length"].value]')" \
        $'[1500,1500]\n[1500,1000]'
    same "$(vread --start 2.999 --audio-seconds 0.003 0.wav | query '.tensors.audio.value | flatten | map(. * 32768 | round)')" \
        "[2999,0,0]"
    same "$(vread --audio --index 0 --audio-seconds 1 0.mov | query '.tensors | [.audio.shape[0], .["audio:length"].value]')" \
        "[1000,100]"
}

@test "--random-start reaches both ends of the range" {
    same "$(vread --seed 1 --start 2.996 --audio-seconds 0.002 --random-start --copies 40 - <0.wav |
        query '.tensors.audio.value[0][0] * 32768 | round' | sort -u | xargs)" "2996 2997 2998"
    vread --random-start 0.wav 2>&1 >/dev/null | grep -e '--random-start had no effect'
}

@test "--pad-batch pads each axis at its end, and masks with their fill" {
    same "$(shardcat --color gray --batch 2 --pad-batch sizes.tar | query '.tensors["pgm", "pgm:shape"].value | flatten')" \
        $'[1,0,2,0,3,4,0,0]\n[2,1,1,1,2,1]'
    shardcat --as pgm=mask --mask-fill 9 sizes.tar >masks
    same "$(tensorcat --batch 2 --pad-batch masks | query '.tensors.pgm.value | flatten')" "[1,9,2,9,3,4,9,9]"
    same "$(tensorcat --batch 2 --pad-batch --mask-fill 0 masks | query '.tensors.pgm.value | flatten')" "[1,0,2,0,3,4,0,0]"
    fails 2 'applies to --batch' tensorcat --pad-batch masks
    run -1 tensorcat --batch 2 --pad-batch --limit-record 7 masks
}
