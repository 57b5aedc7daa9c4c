#!/usr/bin/env bats
# Limits under a cap on memory, slow readers, few descriptors, signals and full disks.
# shellcheck disable=SC2030,SC2031 # teardown runs in its test's own shell

load common
load records

# Files of a few bytes that ask for gigabytes, and some healthy ones.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc2=s=32x32:d=4 -f lavfi -i sine=d=4:r=8000 -pix_fmt yuv420p -g 25 good.mp4
    ff -i good.mp4 -frames:v 1 good.png
    tar -cf good.tar good.png
    imgcodec decode good.png >good.stream
    printf 'YUV4MPEG2 W40000 H40000 F25:1 C420jpeg\nFRAME\n' >huge.y4m
    printf 'P6 40000 40000 255\n' >huge.ppm
    tar -cf picture.tar huge.ppm
    ff -f lavfi -i anullsrc=r=48000:cl=mono -t 400 long.flac
    tar -cf audio.tar long.flac
    tar -cf film.tar good.mp4
    head -c 64M /dev/zero | gzip >piece
    for _ in {1..33}; do cat piece; done >zeros.bin.gz
    tar -cf inflating.tar zeros.bin.gz
    printf '[%.0s' {1..300} >deep.json
    printf ']%.0s' {1..300} >>deep.json
    tar -cf deep.tar deep.json
    printf '{"path":"good.mp4"}\n{"path":"good.mp4","more":%s}\n' "$(<deep.json)" >deep.jsonl
    little_endian 8 $((17 << 20)) >header.stream
    printf '{' >>header.stream
    header='{"x":{"dtype":"U8","shape":[40960,131072],"data_offsets":[0,5368709120]}}'
    little_endian 8 ${#header} >record.stream
    printf %s "$header" >>record.stream
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/*.* .
    mkdir out
    export TMPDIR=$PWD/out
}

teardown() {
    [ -z "${STARTED-}" ] || kill "$STARTED" 2>/dev/null || true
}

# refuses OPTION COMMAND...: within 2 GB it fails, and names that option, which it takes.
refuses() {
    echo "${*:2}"
    run -1 capped 2000 "${@:2}" -j 2
    [[ $output == *"raise it with $1)"* ]] || same "$output" "a line that names $1"
    "${@:2}" --help | grep -q -- "$1"
}

@test "limits: a picture is refused by every tool that can meet one" {
    for tool in vread clipsample 'vpts --info' 'vpts --check'; do
        # shellcheck disable=SC2086 # a command
        refuses --limit-pixels $tool huge.y4m
    done
    refuses --limit-pixels imgcodec decode huge.ppm
    refuses --limit-pixels imgcodec check huge.ppm
    refuses --limit-pixels imgcodec sheet -o a.png huge.ppm
    refuses --limit-pixels imgcodec transform --width 40000 good.stream
    refuses --limit-pixels shardcat picture.tar
    refuses --limit-pixels shardcat check picture.tar
    refuses --limit-pixels shardcat pack --short 8 -o a.tar picture.tar
}

@test "limits: a record is refused by every tool that can meet one" {
    large=(--width 4096 --height 4096 --dtype f32)
    refuses --limit-record vread --chunk all "${large[@]}" good.mp4
    refuses --limit-record clipsample --frames 100 "${large[@]}" good.mp4
    refuses --limit-record shardcat "${large[@]}" film.tar
    refuses --limit-record vread --channels 64 long.flac
    refuses --limit-record shardcat --channels 64 audio.tar
    refuses --limit-record tensorcat record.stream
    refuses --limit-record imgcodec transform record.stream
    refuses --limit-record imgcodec encode --format png record.stream
    refuses --limit-record imgcodec sheet -o a.png record.stream
    refuses --limit-record shardcat pack -o a.tar record.stream
}

@test "limits: a member, a header and nesting are refused by every tool that can meet them" {
    refuses --limit-member shardcat inflating.tar
    refuses --limit-member shardcat check inflating.tar
    refuses --limit-header tensorcat header.stream
    refuses --limit-header imgcodec transform header.stream
    refuses --limit-header shardcat pack -o a.tar header.stream
    refuses --limit-depth shardcat deep.tar
    refuses --limit-depth shardcat check deep.tar
    refuses --limit-depth vread --manifest deep.jsonl
    refuses --limit-depth vpts --check --manifest deep.jsonl
    tail -n 1 deep.jsonl >alone.jsonl
    refuses --limit-depth imgcodec decode --manifest alone.jsonl
    vread --manifest deep.jsonl --limit-depth 400 >/dev/null
}

@test "limits: audio that is measured on the way, and fits, is the same as one that is not" {
    for name in a.{flac,wav,mp3,m4a,ogg,opus,wma,mkv,ts}; do
        ff -f lavfi -i anoisesrc=d=5:r=48000:seed=1 "$name"
        vread "$name" | cmp - <(vread --limit-record 1M "$name")
    done
}

# peak COMMAND...: the most MiB that it holds, behind a reader that starts late.
peak() {
    /usr/bin/python3 -IS -c '
import resource, subprocess, sys, time
tool = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
time.sleep(1)
while tool.stdout.read(1 << 20):
    pass
assert tool.wait() == 0
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)' "$@"
}

@test "memory: --memory holds behind a slow reader, for large records and for tiny ones" {
    [ -z "${DECANT_SANITIZED-}" ] || skip "a sanitizer keeps freed memory"
    ff -stream_loop 199 -i good.mp4 -an -c copy long.mp4
    ff -f lavfi -i sine=d=30:r=8000 long.wav
    for arguments in '--width 1024 --dtype f32 --fps 8 good.mp4' '--width 2 --index ::-1 long.mp4' \
        '--chunk 0.001s long.wav long.wav'; do
        # shellcheck disable=SC2086 # a list of arguments
        mebibytes=$(peak vread -j 4 --memory 16M $arguments)
        [ "$mebibytes" -lt 130 ] || same "$mebibytes MiB for $arguments" 'under 130'
    done
}

@test "descriptors: a few for each job are enough, with bad inputs among the good" {
    ulimit -n 40
    for trial in 'mp4 clipsample --audio' 'mp4 vpts --check' 'png imgcodec decode' 'tar shardcat --shuffle' \
        'tar shardcat check' 'stream tensorcat'; do
        read -ra words <<<"$trial"
        head -c 300 "good.${words[0]}" >bad
        printf "good.${words[0]}\nbad\n%.0s" {1..60} >list
        rm -f result
        run -1 "${words[@]:1}" -j 4 --files-from list -o result
        if [[ $trial == *check ]]; then
            same "$(grep -c '"ok"' result)" 60
        else
            same "$(keys <result | wc -w)" 60
        fi
    done
}

@test "descriptors: an audit makes do with the workers that it can start" {
    printf 'good.png\n%.0s' {1..100} >list
    same "$(ulimit -n 24 && imgcodec check -j 64 --files-from list | grep -c '"ok"')" 100
}

@test "signals: no output, spool or command is left" {
    mkfifo stalled
    shardcat -o out/all good.tar 'pipe:echo $$ >pid; printf "PK\3\4%64s"; exec cat stalled' 3>&- &
    STARTED=$!
    eventually test -s pid
    kill "$STARTED"
    wait "$STARTED" || same $? 143
    eventually has_ended "$(<pid)"
    rm pid
    shardcat check 'pipe:echo $$ >pid; exec cat stalled' 3>&- &
    STARTED=$!
    eventually test -s pid
    kill -KILL "$STARTED"
    eventually has_ended "$(<pid)"
    same "$(ls -A out)" ""
}

@test "a disk that fills is an error that leaves nothing behind" {
    small_disk() (
        ulimit -f 2
        "$@"
    )
    fails 1 'too large' small_disk vread -o out/all good.mp4
    fails 1 'too large' small_disk imgcodec decode -o 'out/{n}' good.png
    fails 1 'too large' small_disk shardcat pack -o 'out/%02d.tar' film.tar
    fails 1 'cannot keep a copy in .*too large' small_disk clipsample - < <(cat good.mp4)
    same "$(ls -A out)" ""
}

@test "hard links in a compressed tar are read from one copy of their targets" {
    mkdir linked
    for n in {10..29}; do
        echo "$n" >"linked/$n.cls"
        ln "linked/$n.cls" "linked/$n.id"
    done
    tar --sort=name -czf a.tgz linked
    same "$(shardcat a.tgz | query .tensors.id.value | xargs)" "$(seq -s ' ' 10 29)"
    same "$(ls -A out)" ""
    TMPDIR=absent run -1 shardcat -o all a.tgz
    [[ $output == *"linked/10: id: cannot keep a copy in absent"* ]]
}
