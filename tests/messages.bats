#!/usr/bin/env bats
# What the tools say to someone who has made a common mistake, and to someone who waits.

load common

# picture NAME [SIZE]
picture() {
    ff -f lavfi -i "testsrc2=s=${2:-16x16}" -frames:v 1 "$1"
}

@test "messages: a mistyped option, value or command is named, with the choices" {
    fails 2 'unknown option --MAX_PIXELS; see --help$' clipsample --MAX_PIXELS=3 a
    fails 2 'unknown option -ss; see --help$' vread -ss 3 a
    fails 2 '--sampler unifrom: expected .*uniform' clipsample --sampler unifrom a
    fails 2 'expected a command first: decode, ' imgcodec decod a
}

@test "messages: an input that is absent, or is for another tool" {
    fails 1 'absent.mp4: No such file or directory$' vread absent.mp4
    picture a.png
    tar cf a.tar a.png
    fails 1 'a.tar: .*not a picture' imgcodec decode a.tar
    fails 1 'a.png: ' shardcat a.png
    fails 0 'warning: --select: no sample has a field named jpeg' shardcat --select jpeg -o out a.tar
    fails 1 'absent/out: No such file' imgcodec decode -o absent/out a.png
}

@test "messages: a name for -o that promises something else" {
    picture a.png
    fails 2 'to imgcodec encode' imgcodec decode -o 'out/{n}.jpg' a.png a.png
    fails 2 'to tensorcat --to npy' imgcodec decode -o a.npy a.png
    fails 2 'to shardcat pack' imgcodec decode -o a.TAR.gz a.png
    fails 2 'would hold bare numbers' tensorcat --to raw -o a.npy
    fails 2 'would hold text' imgcodec info -o a.json a.png
    fails 2 'would hold a shard' shardcat pack -o a.mp4 a.png
    fails 0 'warning: .* more than one record' imgcodec decode -o two.safetensors a.png a.png a.png
    imgcodec decode a.png | tensorcat --to npy -o a.npy
    fails 0 'warning: .* \{n:04\}' imgcodec encode -o %04d.png a.npy
    same "$(imgcodec decode -o a.safetensors a.png 2>&1)" ""
    same "$(tensorcat --to npy -o b.npy a.safetensors 2>&1)" ""
}

@test "messages: damage points to --salvage, on a terminal alone" {
    picture whole.png 64x64
    head -c 200 whole.png >a.png
    run -1 script -qec 'imgcodec decode a.png' /dev/null
    [[ $output == *'--salvage gives'* ]]
    fails 1 'cut' imgcodec decode a.png
}

@test "messages: --rename lets pictures of several formats and dotted names share a batch" {
    mkdir -p in/cat in/dog
    picture in/cat/a.png
    picture in/cat/b.jpg
    picture 'in/dog/c 1.2.jpg' 32x16
    shardcat pack --label-by-folder -o a.tar in
    run -1 shardcat --batch 3 -o out a.tar
    [[ $output == *--rename* ]]
    run -1 shardcat --batch 3 --rename jpg,png=image -o out a.tar
    [[ $output == *--crop* ]]
    same "$(shardcat --batch 3 --rename jpg,png=image --crop 8 --require cls a.tar |
        query '[.tensors.image.shape, .tensors.cls.value]')" '[[3,8,8,3],[0,0,1]]'
    same "$(shardcat --select png --as png=l8 --rename png=x.txt a.tar |
        query '.tensors["x.txt"].shape // empty')" '[16,16]'
    picture in/cat/a.jpg
    tar cf b.tar in/cat/a.*
    fails 1 'second image' shardcat --rename jpg,png=image b.tar
    fails 2 'SUFFIXES=FIELD' shardcat --rename image a.tar
}

@test "sizes: Ki and Mi are powers of 1024 for pixels too" {
    picture a.png 32x32
    fails 1 'limit-pixels' imgcodec decode --limit-pixels 1K a.png
    imgcodec decode --limit-pixels 1Ki -o out a.png
}

# late: a reader that holds the work up until progress is due.
late() {
    head -c 1 >/dev/null
    sleep 1.1
    cat >/dev/null
}

@test "progress: one input has a rate and a time left" {
    local left='[0-9]+%, [0-9:]+ left'
    ff -f lavfi -i testsrc2=s=320x240:d=4 -c:v mpeg4 a.mp4
    mkdir in
    head -c 8M /dev/urandom | split -b 128K --additional-suffix=.bin - in/
    tar c in | gzip -1 >a.tgz
    vread -j 1 --progress --chunk 10 a.mp4 2>video | late &
    shardcat -j 1 --progress a.tgz 2>shard | late &
    # shellcheck disable=SC2016 # the variable is the handler's
    shardcat check -j 1 --progress --handler 'bin=case $DECANT_KEY in in/az) sleep 2; esac; cat' a.tgz 2>audit
    wait
    grep -E "frames/s, $left" video
    grep -E "/s, $left" shard
    grep -E "/s" audit
    [[ $(tail -1 audit) == *'1 ok'* ]]
}
