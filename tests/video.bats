#!/usr/bin/env bats
# vread and vpts on healthy videos, however awkward.

load common
load videos

setup_file() {
    export PLAIN=$BATS_FILE_TMPDIR/plain.mp4
    film "$PLAIN" "${H264[@]}"
}

# Frame N is frame N

@test "open groups of H.264 in containers with timestamps" {
    film a.mp4 "${OPEN_H264[@]}"
    steady a.mp4
    for file in a.mkv a.m2ts a.flv; do
        ff -i a.mp4 -c copy $file
        steady $file
    done
}

@test "open groups of HEVC, with temporal layers too" {
    film a.ts "${OPEN_HEVC[@]}"
    steady a.ts
    film layers.mp4 -c:v libx265 -x265-params "$X265:temporal-layers=1"
    steady layers.mp4
}

@test "AVI timestamps B-frames in the order of decoding" {
    film h264.avi "${OPEN_H264[@]}"
    steady h264.avi
    film mpeg4.avi -c:v mpeg4 "${MPEG[@]}"
    steady mpeg4.avi
}

@test "ASF timestamps B-frames in the order of decoding" {
    film a.wmv "${H264[@]}"
    steady a.wmv
}

@test "B-frames copied from a raw stream, with timestamps in the order of decoding" {
    film a.h264 "${OPEN_H264[@]}"
    for file in a.mkv a.mp4; do
        ff -i a.h264 -c copy -bsf:v 'setts=ts=N*DURATION' -video_track_timescale 1000 $file
        steady $file
    done
}

@test "interlaced MPEG-2 in a program stream, where few frames have timestamps" {
    film a.vob -c:v mpeg2video "${MPEG[@]}" -flags +ildct+ilme
    steady a.vob
}

@test "MPEG-1 with B-frames has the same times on a pipe" {
    film a.mpg -c:v mpeg1video "${MPEG[@]}"
    steady a.mpg
}

@test "raw streams take their times from the frame rate" {
    export RATE=30000/1001
    film a.h264 "${OPEN_H264[@]}"
    steady a.h264
    film a.m2v -c:v mpeg2video "${MPEG[@]}"
    steady a.m2v
}

@test "intra refresh, whose keyframes do not stand alone" {
    film a.mkv -c:v libx264 -g 12 -bf 0 -refs 1 -intra-refresh 1
    steady a.mkv
}

@test "VP8 with frames that are never shown" {
    for pass in 1 2; do
        film a.webm -c:v libvpx -b:v 200k -g 24 -auto-alt-ref 1 -lag-in-frames 16 -pass $pass
    done
    steady a.webm
}

@test "VP9 in IVF, Theora in Ogg, and Y4M" {
    film a.ivf "${VP9[@]}"
    film a.ogv -q:v 8 -g 12
    film a.y4m
    for file in a.ivf a.ogv a.y4m; do
        steady $file
    done
}

@test "fragmented MP4 with longer audio" {
    film a.mp4 "${SOUND[@]}" "${H264[@]}" -movflags frag_keyframe+empty_moov
    exact a.mp4
}

@test "an edit list that trims both ends inside open groups" {
    film a.mp4 "${OPEN_H264[@]}"
    # Play 920 ms, from 13 frames of 512 ticks into the track, whose first is shown at 2.
    printf '\0\0\x03\x98\0\0\x1a\0' | overwrite a.mp4 $(($(offset_of a.mp4 elst) + 12))
    steady a.mp4 "$(span 11 33)"
}

@test "a transport stream that starts inside an open group" {
    film whole.ts "${OPEN_H264[@]}"
    tail -c +$(($(packet_at whole.ts 5) + 1)) whole.ts >a.ts
    steady a.ts "$(span 12 47)"
}

@test "a program stream that starts at a keyframe with no timestamp" {
    film whole.mpg -c:v mpeg2video "${MPEG[@]}"
    tail -c +2049 whole.mpg >a.mpg
    same "$(ffprobe -v quiet -show_entries packet=pts,flags -of csv=p=0 a.mpg | grep -m 1 K | cut -d , -f 1)" N/A
    same "$(shown a.mpg)" "$(span 24 47)"
    same "$(vpts a.mpg | sed 1d | cut -f 4 | uniq)" 0.040000
}

@test "a raw stream that starts at an open group is not damaged" {
    film whole.h264 "${OPEN_H264[@]}"
    for first in 12 24 36; do
        tail -c +$(($(packet_at whole.h264 $((first - 3))) + 1)) whole.h264 >a.h264
        steady a.h264 "$(span $first 47)"
    done
}

@test "an AVI that starts at an open group has no gap after its first frame" {
    film whole.avi -c:v mpeg4 "${MPEG[@]}"
    ff -ss 1 -i whole.avi -c copy a.avi
    steady a.avi "$(span 24 47)"
}

@test "timestamps that wrap around" {
    film a.ts "${H264[@]}" -output_ts_offset 95441.3
    steady a.ts
}

@test "joined transport streams carry on in time, at the first size" {
    film first.ts "${H264[@]}" -frames:v 24
    film second.ts "${H264[@]}" -vf 'trim=start_frame=24,setpts=PTS-STARTPTS,scale=128:96'
    cat first.ts second.ts >a.ts
    steady a.ts
}

@test "dropped frames leave a gap in time, not in the numbering" {
    film a.avi -c:v mpeg4 -q:v 2 -vf 'select=not(between(n\,20\,29))' -fps_mode vfr
    exact a.avi "$(span 0 19) $(span 30 47)"
    same "$(sed -n 21,22p times.tsv | cut -f 1,3,4 | xargs)" "19 0.760000 0.440000 20 1.200000 0.040000"
    same "$(shown --at 1.1,1.2 a.avi)" "19 30"
}

@test "with B-frames, an AVI's gap is where the frames were dropped" {
    for codec in mpeg4 libx264; do
        film a.avi -c:v $codec -g 12 -bf 2 -qmax 20 -vf 'select=not(between(n\,20\,29))' -fps_mode vfr
        exact a.avi "$(span 0 19) $(span 30 47)"
        same "$(sed 1d times.tsv | cut -f 2 | xargs)" "$(span 0 19) $(span 30 47)"
    done
}

@test "MPEG-2 keeps the frame before a change of size" {
    film first.ts "${MPEG[@]}" -frames:v 24
    film second.ts "${MPEG[@]}" -vf 'trim=start_frame=24,setpts=PTS-STARTPTS,scale=128:96'
    cat first.ts second.ts >a.ts
    steady a.ts
}

@test "work that is split at keyframes gives the same bytes" {
    film a.mp4 "${OPEN_H264[@]}" -preset veryfast -s 512x384
    for selection in --chunk=1 --chunk=all --fps=4 --index=40,11,23,2; do
        cmp <(vread -j 1 --short 16 $selection a.mp4) <(vread -j 5 --short 16 $selection a.mp4)
    done
    same "$(shown -j 5 a.mp4)" "$(span 0 47)"
}

@test "--stream chooses among videos, and refuses what is not one" {
    film a.mkv "${SOUND[@]}" -map 0 -map 0 -map 1 "${H264[@]}" -filter:v:1 reverse -c:a flac
    same "$(shown --stream 0 --index 0,1 a.mkv)" "0 1"
    same "$(shown --stream 1 --index 0,1 a.mkv)" "47 46"
    fails 1 'stream 2 is audio' vread --stream 2 a.mkv
    fails 1 'no stream 3' vpts --stream 3 a.mkv
}

# Orientation and colour

@test "a display matrix sets the picture upright, unless --no-orient" {
    film stored.mp4 "${H264[@]}" -vf transpose=clock
    turn stored.mp4 a.mp4
    same "$(shown --index 5,38 a.mp4)" "5 38"
    same "$(vread --index 0 a.mp4 | query .tensors.video.shape)" "[1,48,64,3]"
    same "$(vread --index 0 --no-orient a.mp4 | query .tensors.video.shape)" "[1,64,48,3]"
}

@test "a mirror declared in the H.264 stream is undone in every frame" {
    film a.ts "${H264[@]}" -vf hflip -bsf:v h264_metadata=display_orientation=insert:flip=horizontal
    same "$(shown --index 5,38 a.ts)" "5 38"
}

@test "--square-pixels widens anamorphic video" {
    film a.mkv "${H264[@]}" -vf setsar=3/2 -frames:v 1
    same "$(vread --square-pixels a.mkv | query .tensors.video.shape)" "[1,48,96,3]"
}

# is_orange FILE FILTER OPTION...: a flat 200,100,40 survives that encoding, within three levels.
is_orange() {
    ff -f lavfi -i color=0xc86428:s=32x32,format=rgb24 -frames:v 1 -vf "$2" "${@:3}" "$1"
    same "$1: $(vread --crop 1 "$1" | tensorcat --to raw | od -An -tu1 |
        awk '{ print (($1 - 200) ^ 2 <= 9 && ($2 - 100) ^ 2 <= 9 && ($3 - 40) ^ 2 <= 9 ? "orange" : $0) }')" "$1: orange"
}

@test "colours follow the matrix and range tags" {
    is_orange untagged.mp4 format=yuv420p -qp 0
    is_orange 709.mp4 scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -qp 0
    is_orange full.webm scale=out_range=pc,format=yuv420p -color_range pc -lossless 1
    is_orange 2020.mkv scale=out_color_matrix=bt2020,format=yuv420p10 -colorspace bt2020nc -c:v ffv1
}

@test "deep gray of limited range reaches black and white" {
    for pair in black:0 0x808080:128 white:255; do
        ff -f lavfi -i "color=${pair%:*}:s=32x32:d=0.1" -vf format=yuv420p16le,extractplanes=y \
            -color_range tv -c:v ffv1 "${pair%:*}.mkv"
        same "$(vread "${pair%:*}.mkv" | tail -c 1 | od -An -tu1 | xargs)" "${pair#*:}"
    done
}

@test "packed, semi-planar, deep and alpha pixel formats" {
    for format in uyvy422 nv12 yuva420p yuv420p16le gbrp10le bgr0; do
        is_orange $format.nut format=$format -c:v rawvideo
    done
    for format in pal8 gray10le; do
        film $format.nut -c:v rawvideo -pix_fmt $format
        same "$(shown --index 21,42 $format.nut)" "21 42"
    done
}

# Selections

# selects NUMBERS OPTION...: from a file and from a pipe alike.
selects() {
    same "$(shown "${@:2}" "$PLAIN")" "$1"
    [ -e plain.mkv ] || ff -i "$PLAIN" -c copy plain.mkv
    same "$(piped plain.mkv shown "${@:2}")" "$1"
}

@test "--index keeps order and repeats, and takes slices" {
    selects "5 0 47 10 13 16 5" --index 5,0,-1,10:19:3,5
    selects "3 3 45 46 47" --index 3,3,45:99
    fails 1 'no frame 48: it has 48' vread --index 0,48 "$PLAIN"
}

@test "--start and --end are half open, so neighbouring ranges tile" {
    selects "$(span 5 9)" --start 0.2 --end 2/5
    selects "$(span 10 12)" --start 0:00.4 --end 0.481
    same "$(vread --start 1.8 --chunk all "$PLAIN" | values video:pts_seconds)" "1.8 1.84 1.88"
}

@test "--at gives the frame that is showing" {
    selects "25 0 1 0" --at 1,0.039,0.04,0
    run --separate-stderr -0 shown --at 9 "$PLAIN"
    same "$output" 47
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *"warning: a time after its end"* ]]
}

@test "--fps drops and repeats frames" {
    selects "0 12 25 37" --fps 2
    selects "25 25 26 26" --fps 50 --start 1 --end 1.08
}

@test "--keyframes and --pts-range" {
    selects "12 24 36" --keyframes --start 0.1
    selects "2 3 4" --pts-range 80:160 --timebase 1/1000
    same "$(shown --pts-range $((46 * 512)):-1 "$PLAIN")" "46 47"
}

@test "--chunk groups by count, by time or all together" {
    same "$(vread --end 0.28 --chunk 3 "$PLAIN" | values video:index)" "0 1 2|3 4 5|6"
    same "$(piped "$PLAIN" vread --start 0.2 --end 0.48 --chunk 0.1s | values video:index)" "5 6 7|8 9|10 11"
    same "$(vread --keyframes --chunk 0.2s "$PLAIN" | values video:index)" "0|12|24|36"
    same "$(vread --chunk all "$PLAIN" | query .tensors.video.shape)" "[48,48,64,3]"
}

@test "chunks from a pipe are laid out as those from a file" {
    ff -i "$PLAIN" -c copy a.mkv
    cmp <(vread --chunk 20 --layout cthw a.mkv | tensorcat --to raw) \
        <(piped a.mkv vread --chunk 20 --layout cthw | tensorcat --to raw)
}

@test "an empty selection is a warning, and a contradictory one misuse" {
    fails 0 'warning: no frame is selected' vread --start 5 "$PLAIN"
    fails 2 'after the end' vread --start 2 --end 1 "$PLAIN"
    fails 2 'only one of' vread --fps 1 --keyframes "$PLAIN"
    fails 2 'take no range' vread --index 1 --start 1 "$PLAIN"
    fails 2 'chunk' vread --chunk 0 "$PLAIN"
}

# vpts

@test "vpts keeps the stream's timestamps, and counts seconds from the first frame" {
    ff -i "$PLAIN" -c copy -output_ts_offset 10 a.mkv
    same "$(vpts a.mkv | head -n 3 | tr '\t\n' ' |')" \
        "index pts seconds duration keyframe|0 10000 0.000000 0.040000 1|1 10040 0.040000 0.040000 0|"
}

@test "vpts --keyframes, with a file column for several inputs" {
    cp "$PLAIN" a.mp4
    film b.mp4 -frames:v 1
    same "$(vpts --keyframes a.mp4 b.mp4 | cut -f 1,2 | xargs)" "file index a.mp4 0 a.mp4 12 a.mp4 24 a.mp4 36 b.mp4 0"
}

@test "vpts --format tensor is vread's record without pixels" {
    same "$(vpts --format tensor "$PLAIN" | query .tensors)" \
        "$(vread --chunk all "$PLAIN" | query '.tensors | del(.video)')"
}

@test "--at and --index read a value a line" {
    film a.mp4 "${H264[@]}"
    printf '\xef\xbb\xbf5\r\n\r\n -1 \r\n10:14:2' >frames.txt
    same "$(shown --index @frames.txt a.mp4)" "5 47 10 12"
    same "$(shown --at @<(printf '1\r0:00.2\r') a.mp4)" "25 5"
    printf '1\n1,5\n' >commas.txt
    fails 2 "commas.txt: line 2, '1,5', is not one value" vread --at @commas.txt a.mp4
    fails 2 'the list is empty' vread --at @/dev/null a.mp4
    fails 2 'frames.txt is an input' vread --index @frames.txt -o frames.txt a.mp4
}

@test "--nearest takes the closer frame, and --tolerance refuses one too far" {
    film a.mkv "${H264[@]}" -vf 'setpts=PTS+gte(N\,10)/TB' -fps_mode passthrough
    same "$(shown --nearest --at 0.02,0.021,0.88,0.881,9 a.mkv 2>/dev/null)" "0 1 9 10 47"
    same "$(piped a.mkv shown --nearest --fps 2)" "0 9 10 12 25 37"
    same "$(shown --at 0.46 --tolerance 0.1 a.mkv)" 9
    same "$(shown --at 1.35 --tolerance 0.1 --nearest a.mkv)" 10
    fails 1 'a.mkv: the frame for 1.35 s starts 0.99 s from it' vread --at 0,1.35 --tolerance 0.1 a.mkv
    fails 2 'nearest applies to' vread --nearest a.mkv
}
