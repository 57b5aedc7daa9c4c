#!/usr/bin/env bats
# The manual says what the tools do.

load common

MAN=$BATS_TEST_DIRNAME/../man

# block N: the Nth literal display of decant(5).
block() {
    awk -v wanted="$1" '/^\.Ed/ { inside = 0 } inside && count == wanted; /^\.Bd -literal/ { inside = 1; count++ }' \
        "$MAN/decant.5" | sed 's/\\e/\\/g'
}

make_footage() {
    mkdir videos
    ff -f lavfi -i testsrc2=s=320x240:r=10:d=4 -f lavfi -i sine=d=4 -pix_fmt yuv420p -preset ultrafast talk.mp4
    ff -i talk.mp4 -vn speech.flac
    cp talk.mp4 videos/a.mp4
    cp talk.mp4 videos/b.mp4
    vread --index 0,9 talk.mp4 | imgcodec encode -o 'photos/{n}.jpg'
    imgcodec decode --crop 224 --layout chw --scale 255 photos/0.jpg | tensorcat --to npy >mean.npy
    cp photos/0.jpg 0.jpg
    imgcodec decode --color gray 0.jpg | imgcodec encode -o 0.seg.png
    tar -cf train-000.tar 0.jpg 0.seg.png
    cp train-000.tar train-001.tar
    tar -cf videos.tar talk.mp4
}

@test "every option is in its tool's page or in a page that the tools share" {
    for tool in vread vwrite vpts vscan clipsample tensorcat "imgcodec "{decode,encode,transform,info,sheet,check} shardcat{," list"," index"," check"," pack"}; do
        pages=("$MAN/${tool%% *}.1" "$MAN"/decant{,-augment,-damage,-network,-order,-pixels,-tables}.7)
        [ "$tool" != shardcat ] || pages+=("$MAN/clipsample.1")
        [ "$tool" != "shardcat pack" ] || pages+=("$MAN/shardcat-pack.1")
        options=$($tool --help | grep -oE '^  (-., )?--[a-z-]+' | sed 's/.*--//')
        [ "$(wc -w <<<"$options")" -gt 10 ]
        for option in $options; do
            grep -qE "(Fl|,) -$option( |\$)" "${pages[@]}" || same "$tool --$option" documented
        done
    done
}

# tutorial.bats has the rest.
@test "the examples in the manual run" {
    make_footage
    grep -Lx '.Nm decant-tutorial' "$MAN"/*.[17] | xargs -d '\n' cat |
        awk 'sub(/^(\.Dl )?\$ /, "") || more { more = /\\e$/; print }' | sed 's/\\e/\\/g' >examples
    [ "$(wc -l <examples)" -gt 10 ]
    bash -e -o pipefail -x examples >/dev/null
}

@test "the Python reader in decant(5) reads a stream, and refuses a cut one" {
    make_footage
    block 1 >reader.py
    vread --index 0,1 --dtype bf16 --random-flip talk.mp4 >stream
    same "$(/usr/bin/python3 reader.py <stream)" $'talk.mp4 (1, 240, 320, 3)\ntalk.mp4 (1, 240, 320, 3)'
    head -c -2 stream >short
    run ! /usr/bin/python3 reader.py <short
}

@test "the C reader in decant(5) builds against decant.h alone" {
    make_footage
    block 2 >reader.c
    cp "$BATS_TEST_DIRNAME/../lib/decant.h" .
    # shellcheck disable=SC2086 # a list of flags
    cc ${CFLAGS:-} -Wall -Werror -I . reader.c "$DECANT_BUILD/libdecant.a" -lcjson -lm -pthread -o reader
    same "$(vread --index 0 talk.mp4 | ./reader)" "talk.mp4 230400"
}
