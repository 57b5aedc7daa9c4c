#!/usr/bin/env bats
# URLs as inputs, from a server on 127.0.0.1 that each test starts. tools/serve.c explains the queries.

load common

# Uncompressed audio makes a stream of 1.2 MB, and noise a video of about 25 MB.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i sine=440:duration=7 -f wav - | vread --chunk 1s - >a.stream
    ff -f lavfi -i sine=550:duration=7 -f wav - | vread --chunk 1s - >b.stream
    ff -f lavfi -i testsrc=s=64x48 -frames:v 1 a.png
    ff -f lavfi -i 'testsrc=s=160x120:d=2,noise=alls=60:allf=t' -pix_fmt yuv420p -c:v libx264 -preset ultrafast \
        -g 10 -bf 2 -qp 8 short.mp4
    ff -stream_loop 23 -i short.mp4 -c copy long.mp4
    ff -stream_loop 7 -i short.mp4 -c copy long.mkv
    ff -i long.mkv -c copy -movflags frag_keyframe+empty_moov fragments.mp4
    : >empty
}

setup() {
    set -o pipefail
    unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
    mkfifo port
    serve >port 2>>log 3>&- &
    SERVER=$!
    URL=http://127.0.0.1:$(head -n 1 port)
}

teardown() {
    kill "$SERVER"
}

# Where each request started, on one line.
asked() {
    awk '$1 == "asked" { print $2 }' log | xargs
}

# sent_under PERCENT FILE: the server has sent less than that much of the file's size since the last call.
sent_under() {
    local percent
    percent=$(awk -v size="$(wc -c <"$2")" '$1 == "sent" { n += $2 } END { print int(100 * n / size) }' log)
    : >log
    echo "sent $percent% of $2" >&2
    ((percent < $1))
}

# like_local FILE[?QUERY] COMMAND...: it gives the same pixels for the URL as for the file.
like_local() {
    local name=$1
    shift
    "$@" "$URL/$name" | tensorcat --select video --to raw >remote.raw
    "$@" "${name%%\?*}" | tensorcat --select video --to raw | cmp - remote.raw
    [ -s remote.raw ]
}

# refused_midway PATTERN QUERY: an error, after some of a.stream and nothing else.
refused_midway() {
    local status=0
    tensorcat "$URL/a.stream?$2" >out 2>err || status=$?
    same "$status" 1
    grep -E "$1" err
    [ -s out ]
    cmp -n "$(wc -c <out)" out a.stream
}

@test "reading from front to back is one request" {
    tensorcat "$URL/a.stream" | cmp - a.stream
    same "$(asked)" 0
}

@test "lists and manifests name URLs, which are not relative to the table" {
    mkdir tables
    echo "$URL/a.png" >tables/list
    printf 'path,key\n%s,mine\n' "$URL/a.png" >tables/rows.csv
    imgcodec decode --files-from tables/list --manifest tables/rows.csv >out
    same "$(tensorcat --to raw <out | cksum)" "$(imgcodec decode a.png a.png | tensorcat --to raw | cksum)"
    grep -aq '"key":"mine"' out
}

@test "redirects are followed, but not to a file or for ever" {
    tensorcat "$URL/first?to=$URL/second?to=/a.stream" | cmp - a.stream
    ln -s a.stream a%20b.stream
    tensorcat "$URL/first?to=$URL/a+b.stream" | cmp - a.stream
    tensorcat "$URL/first?to=/a+b.stream" | cmp - a.stream
    fails 1 'other than http' tensorcat "$URL/first?to=file://$PWD/a.stream"
    fails 1 'redirects' tensorcat "$URL/circle"
}

@test "a proxy that is busy is tried again, and its refusal is named" {
    no_proxy='' NO_PROXY='' https_proxy=$URL fails 1 'the proxy answered with HTTP status 407: it wants' \
        tensorcat "${URL/http/https}/a.stream"
    same "$(asked)" '0 0'
}

@test "a 404 is named and not retried, and the other inputs go on" {
    fails 1 '/absent: .*status 404' tensorcat "$URL/absent"
    same "$(asked)" 0
    run -1 bash -c "tensorcat $URL/absent $URL/a.stream >out"
    cmp out a.stream
}

@test "an empty file is empty" {
    fails 1 'the file is empty' imgcodec decode "$URL/empty"
}

@test "a 503 is retried" {
    tensorcat "$URL/a.stream?busy=2" | cmp - a.stream
    same "$(asked)" "0 0 0"
}

@test "a dropped connection resumes at its byte, as often as it gets further" {
    tensorcat "$URL/a.stream?drop=150001" | cmp - a.stream
    same "$(asked)" "$(seq 0 150001 "$(wc -c <a.stream)" | xargs)"
}

@test "a download that gets no further is given up" {
    refused_midway 'gave up retrying at byte 500000: .*dropped' wall=500000
    same "$(asked)" "0 500000 500000 500000 500000 500000"
}

@test "a server may cap its ranges" {
    tensorcat "$URL/a.stream?cap=100000" | cmp - a.stream
    tensorcat "$URL/a.stream?cap=100000&untagged=1" | cmp - a.stream
}

@test "without ranges a download starts again, and gives nothing twice" {
    tensorcat "$URL/a.stream?whole=1&wall=500000&once=1" | cmp - a.stream
    same "$(asked)" "0 0"
}

@test "a drop that was got over is no error in a video" {
    like_local 'long.mkv?whole=1&wall=500000&once=1' vread --width 16
}

@test "a changed file is not spliced" {
    same "$(wc -c <b.stream)" "$(wc -c <a.stream)"
    refused_midway 'changed on the server' 'drop=700000&then=b.stream'
}

@test "a failure to fetch a picture's header is not taken for damage" {
    ff -f lavfi -i testsrc=s=1600x1200 -frames:v 1 -compression_algo raw large.tif
    cp large.tif newer.tif
    run -1 imgcodec info "$URL/large.tif?cap=100000&then=newer.tif"
    [[ $output == *'changed on the server'* ]]
}

@test "a changed file is not spliced when no tag tells of it" {
    refused_midway 'changed on the server' 'untagged=1&drop=700000&then=b.stream'
}

@test "a run that is stopping does not wait for a silent server" {
    fails 1 'status 404' timeout 15 tensorcat -j 2 --on-error stop "$URL/absent" "$URL/a.stream?stall=10"
}

@test "a few frames of a long MP4 fetch a small part of it" {
    like_local long.mp4 vread -j 4 --index 700,3,-1
    sent_under 25 long.mp4
    like_local long.mp4 clipsample -j 4 --frames 4
    sent_under 25 long.mp4
}

@test "without ranges an MP4 is copied, once" {
    like_local 'long.mp4?whole=1' vread --index 700,3
    same "$(asked)" 0
}

@test "a whole video is downloaded once" {
    like_local long.mkv vread --width 16
    same "$(asked)" 0
    sent_under 101 long.mkv
    like_local long.mkv vread -j 4 --width 16 --index -1,0:390
    sent_under 130 long.mkv
    like_local fragments.mp4 vread --width 16
    sent_under 130 fragments.mp4
    like_local long.mp4 vread -j 4 --width 16
    sent_under 130 long.mp4
}

@test "threads that share a video each survive dropped connections" {
    like_local 'long.mp4?drop=90000' vread -j 12 --width 16 --index 0:800:19
}
