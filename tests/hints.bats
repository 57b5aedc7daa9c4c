#!/usr/bin/env bats
# What the tools say to someone who has made a common mistake, and to someone who waits.

load common

# picture NAME [SIZE]
picture() {
    ff -f lavfi -i "testsrc2=s=${2:-16x16}" -frames:v 1 "$1"
}

@test "hints: a mistyped option, value or command suggests the right one" {
    fails 2 'did you mean --max-pixels\?' clipsample --MAX_PIXELS=3 a
    fails 2 'did you mean --help\?' vread --hlep
    fails 2 'did you mean uniform\?' clipsample --sampler unifrom a
    fails 2 'did you mean repeat_last\?' clipsample --policy repeat-last a
    fails 2 'did you mean f32\?' vread --dtype float32 a
    fails 2 'imagenet-eval or imagenet-train$' vread --preset imagenet a
    fails 2 "did you mean 'imgcodec decode'\?" imgcodec decod a
    fails 2 "did you mean 'imgcodec check'" imgcodec --check a
    fails 1 "did you mean 'shardcat pack'\?" shardcat pak
    fails 1 "'shardcat list', with the command first" shardcat -q list
    fails 1 'did you mean --check\?' vpts check
}

@test "hints: another program's option, or another tool's, is translated" {
    fails 2 'did you mean --start\?' vread -ss 3 a
    fails 2 'did you mean --sample-rate\?' vread -ar 16000 a
    fails 2 'did you mean --frames\?' clipsample --num_frames 3 a
    fails 2 'did you mean --batch\?' shardcat --batch-size 3 a
    fails 2 'clipsample --frames' vread --frames 3 a
    fails 2 'vpts --check' vread --check a
    fails 2 'belongs to shardcat pack' shardcat --label-by-folder a
    fails 2 'see --help' tensorcat -ss 3 a
}

@test "hints: an input that is absent, or is for another tool" {
    fails 1 'leave off any quotes' vread '*.mp4'
    fails 1 'as one word' imgcodec decode --crop 224 224
    fails 1 'No such file or directory$' vread absent.mp4
    picture a.png
    tar cf a.tar a.png
    echo path,label >a.csv
    fails 1 'shardcat reads shards' imgcodec decode a.tar
    fails 1 'imgcodec decode reads pictures' shardcat a.png
    fails 1 'imgcodec decode reads pictures' tensorcat a.png
    fails 1 'to --manifest' imgcodec decode a.csv
    mkdir photos
    fails 1 'shardcat pack makes' shardcat photos
    fails 0 'warning: --select: no sample has a field named jpeg' shardcat --select jpeg -o out a.tar
    fails 1 'make its folder' imgcodec decode -o absent/out a.png
}

@test "hints: a name for -o that promises something else" {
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

@test "hints: damage points to --salvage, on a terminal alone" {
    picture whole.png 64x64
    head -c 200 whole.png >a.png
    run -1 script -qec 'imgcodec decode a.png' /dev/null
    [[ $output == *'--salvage gives'* ]]
    fails 1 'cut' imgcodec decode a.png
}

@test "hints: --rename lets pictures of several formats and dotted names share a batch" {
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
