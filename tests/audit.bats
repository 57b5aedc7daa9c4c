#!/usr/bin/env bats
# The audits: their verdicts, their workers, and reports that are taken up again.
# shellcheck disable=SC2030,SC2031 # teardown runs in its test's own shell

load common
load videos

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    film good.mp4 "${SOUND[@]}" -shortest "${H264[@]}" -movflags +faststart
    ff -f lavfi -i testsrc2=s=96x64 -frames:v 1 good.png
    ff -i good.png good.jpg
    for key in a b c; do
        cp good.jpg $key.jpg
        echo 1 >$key.cls
    done
    tar -cf good.tar {a,b,c}.{jpg,cls}
    rm {a,b,c}.{jpg,cls}
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/good.* .
    mkfifo stalled
}

teardown() {
    [ -z "${STARTED-}" ] || kill "$STARTED" 2>/dev/null || true
}

# audit_of FILE: the command that audits its kind.
audit_of() {
    case $1 in
    *.mp4) echo vpts --check ;;
    *.tar) echo shardcat check ;;
    *) echo imgcodec check ;;
    esac
}

# says FILTER COMMAND...: jq over its lines, joined with spaces. It may find bad inputs, and says nothing else.
says() {
    "${@:2}" >lines 2>errors || same "exit $?" "exit 1"
    cat errors
    jq -rc "$1" lines | paste -sd ' '
}

# start COMMAND...: in the background, into `out`.
start() {
    "$@" >out 3>&- &
    STARTED=$!
}

# worker_of PID: its one worker, once that has the FIFO open.
worker_of() {
    local child
    child=$(<"/proc/$1/task/$1/children")
    [ -n "$(find "/proc/${child% }/fd" -lname '*/stalled' 2>/dev/null)" ] && echo "${child% }"
}

@test "audit: a healthy input is ok, with the metadata of --info" {
    vpts --check good.mp4 >line
    same "$(jq -c '[.status, .reason, .traits]' line)" '["ok",null,[]]'
    same "$(jq -c 'del(.status, .reason, .traits)' line)" "$(vpts --format json good.mp4 | jq -c 'del(.pts)')"
    same "$(imgcodec check good.png | jq -r '[.source, .format, .width, .height, .channels, .bits] | @tsv')" \
        "$(imgcodec info good.png | tail -n 1)"
    same "$(shardcat check good.tar)" \
        '{"source":"good.tar","status":"ok","reason":null,"traits":[],"samples":3,"bad_samples":0}'
}

@test "audit: damaged and unreadable inputs are told apart, in order, and decide the exit status" {
    : >empty
    echo '<!DOCTYPE html><html>Forbidden</html>' >page
    for good in good.mp4 good.png good.jpg good.tar; do
        read -ra audit < <(audit_of $good)
        head -c $(($(wc -c <$good) / 2)) $good >half
        same "$(says .status "${audit[@]}" -j 3 half $good empty page absent $good)" \
            'damaged ok unreadable unreadable unreadable ok'
        run -1 "${audit[@]}" half $good
        run -0 "${audit[@]}" --on-error skip half $good
        same "$(says .source "${audit[@]}" --on-error stop $good half $good)" "$good half"
    done
}

@test "audit: a cut video or audio says at what time, and a cut picture at what byte" {
    ff -i good.mp4 -an -c copy a.mkv
    head -c $(($(packet_at a.mkv 36) + 20)) a.mkv >cut.mkv
    same "$(says '.seconds > 1.2 and .seconds <= 1.44' vpts --check cut.mkv)" true
    ff -f lavfi -i anoisesrc=d=4:seed=1 a.flac
    head -c $(($(wc -c <a.flac) / 2)) a.flac >cut.flac
    same "$(says '.seconds > 1.7 and .seconds <= 2' vpts --check cut.flac)" true
    ff -i good.png good.tif
    ff -i good.png -cpu-used 8 good.avif
    for file in good.{jpg,png,tif,avif}; do
        same "$(head -c 900 "$file" | says .offset imgcodec check -)" 900
    done
}

@test "audit: damage to a TIFF is placed at the start of its strip" {
    ff -f lavfi -i 'testsrc2=s=320x240,noise=alls=40' -frames:v 1 -pix_fmt rgb24 -compression_algo lzw a.tif
    head -c 300 /dev/zero | tr '\0' '\377' | overwrite a.tif 100000
    same "$(says .offset imgcodec check a.tif)" 8
}

@test "audit: every -j finds the first of several flaws, where vread does" {
    ff -f lavfi -i testsrc2=s=640x480:d=8 -preset ultrafast -g 25 a.mp4
    for packet in 80 160; do
        head -c 600 /dev/zero | overwrite a.mp4 "$(packet_at a.mp4 $packet)"
    done
    run -1 vread --width 8 -o out a.mp4
    for jobs in 1 2 5; do
        same "vread: a.mp4: $(says '.reason, .seconds + 0' vpts --check -j $jobs a.mp4)" "$output 3.2"
    done
}

@test "audit: damage in the audio alone is found, in a file and in a shard" {
    at=$(ffprobe -v error -select_streams a -show_entries packet=pos -of json good.mp4 | jq -r '.packets[43].pos')
    head -c 100 /dev/zero | tr '\0' '\377' | overwrite good.mp4 "$at"
    vread good.mp4 >/dev/null
    same "$(says '.status, (.seconds | round), (.reason | test("audio"))' vpts --check good.mp4)" 'damaged 1 true'
    tar -cf a.tar good.mp4
    same "$(says '.reason | test("^good: mp4: its audio")' shardcat check a.tar)" true
}

@test "audit: a shard counts its bad samples, names the first, and takes the options for fields" {
    cp good.jpg a.jpg
    head -c 900 good.jpg | tee b.jpg >c.jpg
    tar -cf a.tar {a,b,c}.jpg
    for jobs in 1 4; do
        same "$(says '.status, .samples, .bad_samples, .reason[:6], .offset' shardcat check -j $jobs a.tar)" \
            "damaged 3 2 b: jpg $(($(offset_of a.tar b.jpg) + 512))"
    done
    same "$(says .status shardcat check --raw a.tar)" ok
    same "$(says .status shardcat check --as jpg=bytes a.tar)" ok
    same "$(says .bad_samples shardcat check --require txt good.tar)" 3
    head -c $(($(offset_of a.tar c.jpg) + 600)) a.tar >cut.tar
    same "$(says '.reason | test("^b: jpg: .*; later, .*cut")' shardcat check cut.tar)" true
}

@test "audit: a cut shard says at what byte, counting inflated ones" {
    head -c 3000 good.tar >cut.tar
    gzip <good.tar | head -c -8 >cut.tgz
    same "$(says '.offset > 0 and .offset <= 3000' shardcat check cut.tar)" true
    same "$(says ".offset > $(wc -c <cut.tgz)" shardcat check cut.tgz)" true
}

@test "audit: a report never replaces an input, and a limit is no damage" {
    ln good.mp4 film
    fails 2 'film is an input' vpts --check good.mp4 -o film
    cmp good.mp4 "$BATS_FILE_TMPDIR/good.mp4"
    same "$(says .status shardcat check --limit-pixels 100 good.tar)" unreadable
}

@test "audit: traits make a warning, which is no failure" {
    turn good.mp4 rotated.mp4
    film vfr.mp4 -vf "setpts='PTS+max(N-10,0)*2/25/TB'" -vsync passthrough
    film hdr.mp4 -pix_fmt yuv420p10le -vf setparams=color_trc=smpte2084
    cp good.mp4 named.AVI
    cp good.mp4 named.bin
    vpts --check rotated.mp4 vfr.mp4 hdr.mp4 named.AVI named.bin >lines
    same "$(jq -r '.status, .traits[]' lines | xargs)" \
        'warning rotated warning vfr warning hdr warning wrong-extension ok'
    cp good.png named.jpg
    cp good.jpg named.jfif
    same "$(says .traits imgcodec check named.jpg named.jfif)" '["wrong-extension"] []'
    echo 1 | tee a.cls a.txt >b.cls
    tar -cf a.tar a.cls b.cls a.txt
    same "$(says '.status, .traits' shardcat check a.tar)" 'warning ["scattered"]'
}

@test "audit: inputs may be pipes, commands, URLs, lists, parts and rows" {
    unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
    serve >stalled 2>log 3>&- &
    STARTED=$!
    url=http://127.0.0.1:$(head -n 1 stalled)
    for good in good.mp4 good.png good.tar; do
        read -ra audit < <(audit_of $good)
        same "$(piped $good says .status "${audit[@]}" <(cat $good) "$url/$good" "$url/absent")" 'ok ok unreadable ok'
        same "$(printf '%s\n' a $good b c | says .source "${audit[@]}" --files-from - --part 1/2)" "$good c"
    done
    same "$(says .status shardcat check 'pipe:cat good.tar' 'pipe:cat good.tar; exit 3')" 'ok unreadable'
    printf 'path,start\ngood.mp4,\ngood.mp4,1\ngood.mp4,soon\n' >rows.csv
    same "$(says '[.key, .status]' vpts --check --manifest rows.csv)" \
        '[null,"ok"] ["good.mp4@1-","ok"] [null,"unreadable"]'
    head -n 1 lines >report
    same "$(says .key vpts --check --manifest rows.csv --resume report)" 'good.mp4@1- null'
}

@test "audit: a timeout costs one input, even in the midst of a batch of quick ones" {
    mapfile -t many < <(yes good.png | head -n 700)
    for jobs in 1 3; do
        same "$(says 'select(.reason) | .source, .reason[:9], input_line_number' \
            imgcodec check -j $jobs --timeout 2 "${many[@]}" stalled "${many[@]}")" 'stalled timed out 701'
        same "$(wc -l <lines)" 1401
    done
}

@test "audit: a timeout ends the input's command" {
    same "$(says .status shardcat check --timeout 2 'pipe:echo $$ >pid; exec sleep 600' good.tar)" 'unreadable ok'
    eventually has_ended "$(<pid)"
}

@test "audit: a worker's death costs one input, and earlier lines have not waited for it" {
    ulimit -c 0
    for signal in KILL TERM; do
        start imgcodec check -j 1 good.png stalled good.jpg
        eventually grep -q good.png out
        kill -$signal "$(eventually worker_of "$STARTED")"
        wait "$STARTED" || same $? 1
        same "$(jq -r .status out | xargs)" 'ok unreadable ok'
        grep -q "killed by signal $(kill -l $signal)" out
        rm out
    done
}

@test "audit: workers end with their parent, and its report stays" {
    for signal in TERM KILL; do
        start vpts --check -j 1 -o $signal good.mp4 stalled
        worker=$(eventually worker_of "$STARTED")
        eventually grep -q good.mp4 $signal
        kill -$signal "$STARTED"
        wait "$STARTED" || same $? $((128 + $(kill -l $signal)))
        eventually has_ended "$worker"
        same "$(jq -r .source $signal)" good.mp4
    done
}

@test "audit: --resume goes on from wherever a report was cut" {
    names=(good.png absent $'new\nline.png' $'latin\xe9%41.png' 'é "q".png')
    for name in "${names[@]:2}"; do
        cp good.png "$name"
    done
    run -1 imgcodec check --resume whole -o whole "${names[@]}"
    for size in $(seq 0 37 "$(wc -c <whole)") $(($(head -n 1 whole | wc -c) - 1)); do
        head -c "$size" whole >report
        run imgcodec check --resume report -o ./report "${names[@]}"
        jq -cR 'fromjson?' report | cmp - <(jq -c . whole)
    done
    # The status covers this run alone, and other programs may have been at the report.
    jq -acS . whole | sed 's/$/\r/' | tac >report
    same "$(imgcodec check --resume report good.jpg "${names[@]}" | jq -r .source)" good.jpg
    printf '{"source":"good.jpg"' >report
    # shellcheck disable=SC2094 # it is read before it is written
    imgcodec check --resume report good.jpg >>report
    same "$(tail -n 1 report | jq -r .status)" ok
    imgcodec check -o whole good.jpg
    same "$(wc -l <whole)" 1
    fails 1 'directory' imgcodec check --resume . good.jpg
}

@test "audit: the manual's recipe passes on exactly the good files, whatever their names" {
    mkdir videos
    for name in $'new\nline' $'latin\xe9%41' 'per%41cent' 'é "q"\n' '=' 'percent=%41'; do
        cp good.mp4 "videos/$name.mp4"
    done
    find videos -type f -print0 | LC_ALL=C sort -z >expected
    head -c 3000 good.mp4 >videos/half.mp4
    printf '{"source":"vid' >report.jsonl
    sed -n '/^\.Sh SCRAPED DATA/,/^\.Sh/{/^[$ ]/{s/^\$ //;s/\\e/\\/g;p}}' "$BATS_TEST_DIRNAME/../man/decant-damage.7" | bash >out
    cmp good expected
    same "$(query .metadata.format <clips.stream | wc -l)" 6
    grep -q '^\["damaged","videos/half.mp4"' out
}

@test "audit: a terminal gets a count by status" {
    run -1 script -qec 'imgcodec check -o report good.png good.jpg absent' /dev/null
    [[ $output == *'imgcodec: 2 ok, 0 warning, 0 damaged, 1 unreadable'* ]]
}

@test "audit: a full disk is an error, a closed pipe is not, and misuse is told" {
    fails 1 'No space' imgcodec check -o /dev/full good.png good.png
    yes good.png | head -n 20000 >list || true
    imgcodec check --files-from list | head -n 1 >out
    fails 2 'apply to --check' vpts --timeout 1 good.mp4
    fails 2 'only one of' vpts --check --plot good.mp4
    fails 2 'no pattern' shardcat check -o '{n}.jsonl' good.tar
    fails 2 'timeout' imgcodec check --timeout 0 good.png
}
