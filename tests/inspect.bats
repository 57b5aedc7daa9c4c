#!/usr/bin/env bats
# What vpts tells people about a file, and video that is deep or HDR.

load common
load videos

# metadata FILE FILTER
metadata() {
    vpts --format json "$1" | jq -c "$SHORTEST | $2"
}

notes() {
    vpts --info "$1" | sed -n 's/^note  *//p'
}

# in_terminal COLUMNS LOCALE COMMAND
in_terminal() {
    SHELL=$BASH script -qec "stty cols $1 rows 40; LC_ALL=$2 $3" /dev/null </dev/null | tr -d '\r'
}

# grays FILE TRANSFER CODE...: a ten-bit frame with a gray stripe, two pixels wide, for each luma code.
grays() {
    local file=$1 transfer=$2 luma=0 x=0 code
    shift 2
    for code; do
        luma+="+$code*eq(floor(X/2),$((x++)))"
    done
    ff -f lavfi -i "nullsrc=s=$((2 * $#))x2,format=yuv444p10le,geq=lum='$luma':cb=512:cr=512:i=n" -frames:v 1 \
        -vf "setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc=$transfer" -c:v ffv1 "$file"
}

# stripes TYPE ARGUMENT...: the red of each stripe, which od reads as that type.
stripes() {
    local type=$1
    shift
    vread "$@" | tensorcat --to raw | od -An -v -t"$type" -w$((6 * ${type#?})) |
        awk '{ red[NR] = $1 } END { for (i = 1; i <= NR / 2; i++) print red[i] }' | xargs
}

@test "JSON gives a steady file's metadata, and the timestamps of the table" {
    film a.mp4 "${SOUND[@]}" "${H264[@]}" -vf setparams=range=tv:colorspace=bt709:color_trc=bt709
    same "$(metadata a.mp4 '[.source, .frames, .duration, .fps, .width, .height, .rotation, .codec]')" \
        '["a.mp4",48,1.92,"25/1",64,48,0,"h264"]'
    same "$(metadata a.mp4 '[.vfr, .keyframes, .max_keyframe_interval, .gaps, .repeated_pts]')" '[false,4,12,0,0]'
    same "$(metadata a.mp4 .color)" '{"matrix":"bt709","range":"tv","transfer":"bt709","bits":8}'
    same "$(metadata a.mp4 '.audio | [.codec, .sample_rate, .channels, .offset, .gaps, .drift]')" '["aac",44100,1,0,0,0]'
    same "$(metadata a.mp4 '.pts[]')" "$(vpts a.mp4 | awk 'NR > 1 { print $2 }')"
}

@test "--info has a line for each item of the JSON" {
    film a.mp4 "${SOUND[@]}" -t 1.92 "${H264[@]}"
    same "$(vpts --info a.mp4 | awk '$1 != "note" { print $1 }')" \
        "$(vpts --format json a.mp4 | jq -r 'del(.pts, .notes) | paths(type != "object") | join(".")')"
    same "$(notes a.mp4)" "$(vpts --format json a.mp4 | jq -r '.notes[]')"
    vpts --info a.mp4 | grep -Ex 'duration +1\.920000'
    notes a.mp4 | grep steady
}

@test "JSON has a line for each input, with or without video and audio" {
    film a.mkv "${H264[@]}"
    ff "${SOUND[@]}" 'b "1".flac'
    same "$(vpts --format json a.mkv b*.flac | jq -c "$SHORTEST | [.source, .frames, .audio.duration]")" \
        '["a.mkv",48,null]'$'\n''["b \"1\".flac",0,3]'
    cmp <(metadata a.mkv 'del(.source)') <(piped a.mkv vpts --format json | jq -c "$SHORTEST | del(.source)")
}

@test "the size is as shown" {
    film a.mp4 "${H264[@]}"
    # The track's matrix, made a quarter turn.
    printf '\0\0\0\0\0\1\0\0\0\0\0\0\377\377\0\0\0\0\0\0' | overwrite a.mp4 $(($(offset_of a.mp4 tkhd) + 44))
    same "$(metadata a.mp4 '[.width, .height, .rotation % 180 != 0]')" '[48,64,true]'
}

@test "a gap in the video is counted and placed" {
    film a.mkv -vf 'setpts=PTS+gte(N\,25)*0.4/TB' -vsync passthrough "${H264[@]}"
    same "$(metadata a.mkv '[.frames, .gaps, .vfr]')" '[48,1,true]'
    notes a.mkv | grep 'gap in the video.* 440 ms at 0:00.960'
}

@test "late audio, a gap in it and drift are told apart" {
    local tone=(-f lavfi -i sine=d=2:r=8000:samples_per_frame=800 "${H264[@]}" -c:a pcm_s16le)
    local timing='.audio | [.offset, .gaps, (.drift * 100 | round)]'
    film late.mkv -itsoffset 0.3 "${tone[@]}"
    film gap.mkv "${tone[@]}" -af 'asetpts=PTS+gte(T\,1)*0.2/TB'
    film drift.mkv "${tone[@]}" -af 'asetpts=PTS*1.02'
    same "$(metadata late.mkv "$timing") $(metadata gap.mkv "$timing") $(metadata drift.mkv "$timing")" \
        '[0.3,0,0] [0,1,0] [0,0,4]'
    notes late.mkv | grep 'starts 300 ms after'
    notes gap.mkv | grep 'gap in the audio.* 200 ms at 0:01.000'
    notes drift.mkv | grep drift
}

@test "the plot marks each keyframe" {
    film a.mp4 "${H264[@]}"
    same "$(LC_ALL=C.UTF-8 vpts --plot a.mp4 | grep keys | grep -o ◆ | wc -l)" 4
}

@test "the plot fills a terminal and never overflows it, in ASCII where the locale asks" {
    film a.mkv "${SOUND[@]}" -vf 'setpts=PTS+gte(N\,25)*0.4/TB' -vsync passthrough "${H264[@]}"
    for columns in 30 47 132; do
        in_terminal $columns C.UTF-8 'vpts --plot a.mkv' >plot
        widest=$(LC_ALL=C.UTF-8 wc -L <plot)
        echo "$widest of $columns columns"
        ((widest <= columns && widest > columns - 8))
    done
    in_terminal 60 C 'vpts --plot a.mkv' >plot
    grep keys plot
    same "$(LC_ALL=C tr -d '\n -~' <plot)" ""
}

@test "views that do not go together are misuse, and a cut file has no metadata" {
    film a.mkv "${H264[@]}"
    fails 2 'plot' vpts --plot --format json a.mkv
    fails 2 'audio' vpts --info --audio a.mkv
    truncate -s -500 a.mkv
    fails 1 'a.mkv: .*cut' vpts --info a.mkv
}

@test "ten bits survive in u16 and floats" {
    grays a.mkv bt709 64 500 501 502 503 940
    same "$(metadata a.mkv .color.bits)" 10
    same "$(stripes u2 --dtype u16 a.mkv | xargs -n 1 | awk '{ printf "%.0f\n", 64 + $1 / 65535 * 876 }' | xargs)" \
        "64 500 501 502 503 940"
    same "$(stripes f4 --dtype f32 a.mkv | xargs -n 1 | awk '{ printf "%.0f\n", 64 + $1 * 876 }' | xargs)" \
        "64 500 501 502 503 940"
}

@test "HDR is tone-mapped: black stays, reference white is bright, and highlights keep their order" {
    grays pq.mkv smpte2084 64 300 450 573 650 720
    grays hlg.mkv arib-std-b67 64 300 500 721 830 940
    for file in pq.mkv hlg.mkv; do
        read -ra levels < <(stripes u1 "$file")
        same "${levels[0]}" 0
        same "${levels[*]}" "$(printf '%s\n' "${levels[@]}" | sort -nu | xargs)"
        ((levels[3] > 190 && levels[3] < 250))
    done
}

@test "--no-tonemap gives the signal as stored" {
    grays pq.mkv smpte2084 64 300 573 940
    grays sdr.mkv bt709 64 300 573 940
    same "$(metadata pq.mkv .color.transfer)" '"smpte2084"'
    same "$(stripes u1 --no-tonemap pq.mkv)" "0 69 148 255"
    cmp <(vread sdr.mkv) <(vread --no-tonemap sdr.mkv)
}
