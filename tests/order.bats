#!/usr/bin/env bats
# Equal parts, mixtures and interleaved shards.

load common

# Each of these has ten inputs, keyed 0 to 9. In flawed/, number 3 does not decode.
TOOLS=("vread --chunk all {0..9}.mp4" "clipsample --frames 2 {0..9}.mp4" "imgcodec decode {0..9}.jpg" "shardcat index.json")

setup_file() {
    local n folder
    cd "$BATS_FILE_TMPDIR" || return
    mkdir good
    ff -f lavfi -i testsrc2=s=32x32:r=10:d=1 -pix_fmt yuv420p -preset ultrafast film.mp4
    vread film.mp4 | imgcodec encode -o 'good/{n}.jpg'
    for n in {0..9}; do
        cp film.mp4 "good/$n.mp4"
    done
    cp -r good flawed
    echo "Not found" | tee flawed/3.jpg >flawed/3.mp4
    for folder in good flawed; do
        tar -C $folder -cf $folder/a.tar {0..6}.jpg
        tar -C $folder -cf $folder/b.tar {7..9}.jpg
        shardcat index -o $folder/index.json $folder
    done
}

setup() {
    set -o pipefail
    cp -r "$BATS_FILE_TMPDIR"/{good,flawed} "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR/good" || return
}

feed() {
    eval "$tool --shuffle --seed 7 --random-crop 16 --even --on-error skip $*"
}

# A line for each record: its position, its key, whether it is valid, and its crop.
slots() {
    query '[.meta.position, .key[:1], (.tensors | .valid.value, .["video:crop", "image:crop", "jpg:crop"].value // empty | tostring)] | join(" ")'
}

# lettered LETTER SHARDS SAMPLES: a folder of that many shards of that many samples, and their index.
lettered() {
    local n
    mkdir "$1" members
    for ((n = 0; n < $2 * $3; n++)); do
        echo $n >"members/$1$((100 + n)).cls"
    done
    shardcat pack --max-count "$3" -o "$1/%02d.tar" members >/dev/null
    rm -r members
}

@test "even parts take turns in one order, from any position, and stand-ins fill the end" {
    for tool in "${TOOLS[@]}"; do
        feed | slots >whole
        same "$(cut -d ' ' -f 1,3 whole | xargs)" "$(printf '%s true\n' {0..9} | xargs)"
        for part in 0 1 2; do
            feed --part $part/3 --skip 2 | slots >"part$part"
        done
        paste -d '\n' part? >turns
        diff <(tail -n +3 whole) <(head -n 8 turns)
        same "$(tail -n +9 turns | cut -d ' ' -f 1,3)" "10 false"
    done
}

@test "a bad input is reported once, and its stand-in depends on its position alone" {
    cd ../flawed
    for tool in "${TOOLS[@]}"; do
        feed -j 1 2>said | slots >whole
        same "$(wc -l <said) $(grep -c false whole)" "1 1"
        same "$(awk '$3 == "true" { print $2 }' whole | sort | xargs)" "0 1 2 4 5 6 7 8 9"
        diff whole <(paste -d '\n' <(feed -j 3 --part 0/2 | slots) <(feed -j 3 --part 1/2 | slots))
    done
    run -1 imgcodec decode --even --on-error skip 3.jpg 3.mp4
    [[ $output = *'fit to stand in'* ]]
}

@test "an input that fails late, or gives nothing, is stood in for" {
    ff -i 0.mp4 -g 2 -pix_fmt yuv420p -preset ultrafast -movflags faststart long.mp4
    head -c -600 long.mp4 >cut.mp4
    ff -i 0.mp4 -frames:v 2 -c copy short.mp4
    same "$(vread --even --chunk all --start 0.5 -j 3 --on-error skip 0.mp4 cut.mp4 short.mp4 | slots | xargs)" \
        "0 0 true 1 0 false 2 0 false"
    same "$(clipsample --even --plan --part 1/2 0.mp4 | jq -c '[.position, .valid]')" '["1",false]'
}

@test "a sample with other fields than its batch is stood in for, wherever it lies in it" {
    echo 1 >4.cls
    tar -cf odd.tar {0..4}.jpg 4.cls {5..9}.jpg
    shardcat index -o odd.json odd.tar
    for batch in 2 3 4 5; do
        shardcat --even --batch $batch --on-error skip odd.json 2>said >stream
        same "$(query '.tensors.valid.value[]' <stream | grep -n false)" 5:false
        grep -q 'odd.tar: 4: it has cls' said
    done
}

@test "--drop-last cuts what is left, --repeat neither cuts nor fills, and --steps shares out batches" {
    positions() {
        query '.meta.position | fromjson | join(",")' | xargs
    }
    tool="shardcat index.json"
    same "$(feed --part 1/2 --skip 1 --batch 2 --drop-last | positions)" "2,4 6,8"
    same "$(feed --part 1/3 --skip 4 --batch 2 --repeat | tensorcat --head 2 | positions)" "5,8 11,14"
    same "$(feed --repeat --skip 10 | tensorcat --head 10 | query .key)" "$(feed --epoch 1 | query .key)"
    same "$(feed --batch 3 --steps 1/2 | positions)" "3,4,5 9"
    same "$(feed --part 1/3 --batch 3 --describe | jq -c '[.order, .inputs, .steps]')" \
        "$(feed --order-id - | tensorcat --head 1 | query '[.meta.order, 10, 2]')"
}

@test "what cannot be even, or cannot be mixed, is misuse" {
    fails 2 'needs an index' shardcat --even a.tar
    fails 2 'needs an index' shardcat --even index.json a.tar
    fails 2 'chunk all' vread --even 0.mp4
    fails 1 'gone.json' shardcat --even index.json gone.json
    same "$(shardcat --describe a.tar | jq .can_be_even)" false
    fails 2 'applies to --even' shardcat --steps 0/2 index.json
    fails 2 'applies to --shuffle' shardcat --interleave 2 a.tar
    fails 2 'needs --repeat' shardcat --weights 1,1 a.tar b.tar
    for weights in 1 1,2,3 1,-1 0,0 1,x ''; do
        fails 2 '--weights' shardcat --repeat --weights "$weights" a.tar b.tar
    done
    mkdir empty
    fails 1 'empty: the folder has no' shardcat --repeat --weights 9,1 a.tar empty
}

@test "weights mix the inputs, each in its own epochs, in every part and from any position" {
    lettered a 4 10
    lettered b 1 6
    for inputs in 'a/index.json b/index.json' 'a b'; do
        mix() {
            # shellcheck disable=SC2086 # two inputs
            shardcat --repeat --shuffle --seed 1 --weights 3,1 "${@:2}" $inputs | tensorcat --head "$1" | query .key
        }
        mix 200 -j 1 >whole
        same "$(awk '/^b/ { b++ } b - NR / 4 > 2 || NR / 4 - b > 2 { print NR }' whole)" ""
        same "$(grep a whole | sed -n 41,80p | sort -u | wc -l) $(grep b whole | sed -n 7,12p | sort -u | wc -l)" "40 6"
        mix 50 -j 3 --skip 150 | diff <(tail -n 50 whole) -
        for part in 0 1 2 3; do
            (($(mix 100 --part $part/4 | grep -c b) > 12))
        done
    done
    same "$(imgcodec decode --repeat --weights 0,1 0.jpg 1.jpg | tensorcat --head 3 | query '.key + .meta.epoch' | xargs)" \
        "1.jpg0 1.jpg1 1.jpg2"
}

@test "bare shards are interleaved, alike whether or not they are inflated aside" {
    lettered a 12 8
    for count in 1 3 8; do
        same "$(shardcat --shuffle --buffer 1 --interleave $count a | tensorcat --head $((8 * count)) |
            query .meta.source | sort -u | wc -l)" $count
    done
    shardcat --shuffle --seed 1 --buffer 5 a | query .key >plain
    shardcat a | query .key >straight
    diff straight <(sort plain)
    gzip a/*.tar
    for options in '-j 1' '-j 4' '-j 2 --memory 1K'; do
        # shellcheck disable=SC2086 # a list of options
        shardcat $options --shuffle --seed 1 --buffer 5 a | query .key | diff plain -
        # shellcheck disable=SC2086
        shardcat $options --skip 11 a | query .key | diff <(tail -n +12 straight) -
    done
    truncate -s 100 a/05.tar.gz
    shardcat --on-error skip --shuffle -j 4 a 2>said | query .key | sort >found
    same "$(comm -13 found straight | grep -cv 'a14[0-7]') $(grep -c 05.tar.gz said)" "0 1"
}
