#!/usr/bin/env bats
# Cut and overwritten videos are errors. Odd but whole ones are not.

load common
load videos

# damaged FILE PATTERN: one line and no record, from a file and from a pipe.
damaged() {
    fails 1 "^vread: $1: .*($2)" vread --chunk all "$1"
    fails 1 "^vread: -: .*($2)" piped "$1" vread --chunk all
}

# whole FILE: every frame and not a word, from a file and from a pipe.
whole() {
    same "$(shown "$1" 2>&1; echo ", exit $?")" "$(span 0 47), exit 0"
    same "$(piped "$1" shown 2>&1; echo ", exit $?")" "$(span 0 47), exit 0"
}

# cut_at FILE BYTES: ends it this far into a packet in its second half.
cut_at() {
    truncate -s $(($(packet_at "$1" 30) + $2)) "$1"
}

@test "a file cut inside a packet" {
    film a.mp4 "${H264[@]}" -movflags faststart
    for file in a.mkv a.ts a.flv; do
        ff -i a.mp4 -c copy $file
    done
    film a.avi -c:v mpeg4 "${MPEG[@]}"
    film a.ivf "${VP9[@]}"
    film a.y4m
    for file in a.*; do
        cut_at "$file" 15
        damaged "$file" 'cut|incomplete'
    done
}

@test "a file cut between packets holds less than it declares" {
    film a.mp4 "${H264[@]}" -movflags faststart
    ff -i a.mp4 -c copy a.flv
    film a.avi -c:v mpeg4 "${MPEG[@]}"
    film a.wmv -q:v 2
    for file in a.*; do
        cut_at "$file" 0
        damaged "$file" 'the file is cut'
    done
}

@test "an MXF cut before its footer" {
    film a.mxf -c:v mpeg2video "${MPEG[@]}"
    whole a.mxf
    cut_at a.mxf 0
    damaged a.mxf 'the file is cut'
}

@test "an Ogg file cut between pages" {
    film a.ogv -q:v 8 -g 12
    truncate -s "$(offset_of a.ogv OggS 6)" a.ogv
    damaged a.ogv 'the file is cut'
}

@test "an MP4 cut before its index" {
    film a.mp4 "${H264[@]}"
    cut_at a.mp4 0
    damaged a.mp4 'the file is cut'
}

@test "vpts and clipsample do not take a cut video for a short one" {
    film a.mkv "${H264[@]}"
    cut_at a.mkv 15
    fails 1 '^vpts: a.mkv: the file is cut' vpts a.mkv
    fails 1 '^clipsample: a.mkv: the file is cut' clipsample a.mkv
}

@test "a download that reserved its length and stopped" {
    film a.mp4 "${H264[@]}" -movflags faststart
    for file in a.mkv a.ts a.h264; do
        ff -i a.mp4 -c copy $file
    done
    film a.ivf "${VP9[@]}"
    film a.avi -c:v rawvideo
    film a.mxf -c:v mpeg2video "${MPEG[@]}"
    film a.mjpeg -pix_fmt yuvj420p
    for file in a.*; do
        size=$(stat -c %s "$file")
        cut_at "$file" 0
        truncate -s "$size" "$file"
        damaged "$file" 'damaged near'
    done
}

@test "a blank block where a fragment of an MP4 should start" {
    film small.mp4 "${H264[@]}" -movflags frag_keyframe+empty_moov
    # More follows the damage than a pipe keeps of its past.
    film large.mp4 -s 512x384 -c:v mjpeg -q:v 1 -movflags frag_keyframe+empty_moov
    for file in small.mp4 large.mp4; do
        whole $file
        blank $file $(($(offset_of $file moof 3) - 4)) 512
        damaged $file 'part of the file is blank'
    done
}

@test "noise where a fragment of an MP4 should start" {
    film a.mp4 "${H264[@]}" -movflags frag_keyframe+empty_moov
    printf 'not a box' | overwrite a.mp4 $(($(offset_of a.mp4 moof 3) - 4))
    damaged a.mp4 'lost'
}

@test "a blank block that the decoder would take for data" {
    local noisy=(-vf 'scale=256:192,noise=alls=40' -frames:v 3)
    film a.mp4 "${OPEN_HEVC[@]}" "${noisy[@]}"
    ff -i a.mp4 -c copy a.hevc
    film a.avi -c:v mjpeg -pix_fmt yuvj420p "${noisy[@]}"
    for file in a.*; do
        vread "$file" >/dev/null
        blank "$file" $(($(packet_at "$file" 1) - 600)) 256
        damaged "$file" 'part of a picture is blank'
    done
}

@test "a blank block that runs on from the end of a picture" {
    film a.mp4 "${OPEN_HEVC[@]}" -vf scale=256:192,noise=alls=40 -frames:v 3
    blank a.mp4 $(($(packet_at a.mp4 1) - 300)) 512
    fails 1 'frame 0 .*part of a picture is blank' vread --index 0 a.mp4
}

@test "a blank block in the index of an MP4" {
    film short.mp4 "${H264[@]}"
    ff -stream_loop 19 -i short.mp4 "${SOUND[@]}" -c:v copy whole.mp4
    for ((at = $(offset_of whole.mp4 trak); at < $(offset_of whole.mp4 udta) - 512; at += 509)); do
        cp whole.mp4 a.mp4
        blank a.mp4 $at 512
        fails 1 'part of its index is blank' vpts a.mp4
    done
    vread --salvage --index 0 a.mp4 | query .meta.damaged | grep 'its index is blank'
}

@test "a blank block that starts inside the name of an MP4's box" {
    film whole.mp4 "${SOUND[@]}" "${H264[@]}"
    for name in trak mdia minf stbl; do
        for kept in 1 3; do
            cp whole.mp4 a.mp4
            blank a.mp4 $(($(offset_of whole.mp4 $name 2) + kept)) 512
            fails 1 'part of its index is blank' vpts a.mp4
        done
    done
}

@test "a fragmented MP4 cut where a fragment starts" {
    film listed.mp4 "${H264[@]}" -movflags frag_keyframe+empty_moov+global_sidx+dash
    film a.mp4 "${H264[@]}" -movflags frag_keyframe+empty_moov
    whole listed.mp4
    truncate -s $(($(offset_of listed.mp4 moof 3) - 4)) listed.mp4
    truncate -s $(($(offset_of a.mp4 moof 3) + 2)) a.mp4
    damaged listed.mp4 'the file is cut'
    damaged a.mp4 'the file is cut'
}

@test "a Matroska file whose first cluster is lost" {
    film a.mkv "${H264[@]}" -cluster_time_limit 400
    blank a.mkv "$(offset_of a.mkv $'\x1fC\xb6u')" 64
    damaged a.mkv 'damaged near'
}

@test "a Matroska cluster that fails its checksum" {
    film a.mkv -c:v rawvideo -cluster_time_limit 400
    overwrite a.mkv $(($(packet_at a.mkv 30) + 100)) '\377'
    damaged a.mkv 'a cluster fails its checksum'
    same "$(vread --salvage --chunk all a.mkv | query '[.tensors.video.shape[0], .meta.damaged != null]')" '[48,true]'
}

@test "zeros after a whole AVI or a lone JPEG are padding" {
    film a.mp4 "${H264[@]}"
    ff -i a.mp4 -c copy a.avi
    film a.mjpeg -frames:v 1 -pix_fmt yuvj420p
    truncate -s +4096 a.avi a.mjpeg
    same "$(shown a.avi 2>&1) $(shown a.mjpeg 2>&1)" "$(span 0 47) 0"
}

@test "lost chunks of an AVI, whose other frames keep their times" {
    film whole.avi -c:v mjpeg -pix_fmt yuvj420p
    cp whole.avi a.avi
    blank a.avi $(($(packet_at whole.avi 20) - 8)) 16
    damaged a.avi 'a chunk that its index lists is lost'
    same "$(vpts --salvage a.avi 2>/dev/null | tail -n +2 | cut -f 2 | xargs)" "$(span 0 19) $(span 21 47)"
    same "$(shown --salvage --index 30,3,20 a.avi 2>/dev/null)" '31 3 21'
}

@test "a failed checksum in an Ogg's first page of audio" {
    ff -f lavfi -i anoisesrc=d=4:seed=1 a.opus
    blank a.opus 2048 512
    damaged a.opus 'CRC mismatch'
}

@test "a cut GIF, DV or layer II" {
    film a.gif
    cp a.gif b.gif
    truncate -s -1 b.gif
    whole b.gif
    { cat a.gif && echo; } >b.gif
    whole b.gif
    film a.dv -s 720x576 -frames:v 3
    ff "${SOUND[@]}" a.mp2
    for file in a.*; do
        truncate -s -100 "$file"
        damaged "$file" 'cut|incomplete'
    done
}

@test "an absurd packet size is damage, not a want of memory" {
    film a.ivf "${VP9[@]}"
    printf '\377\377\377\377' | overwrite a.ivf "$(packet_at a.ivf 30)"
    damaged a.ivf 'damaged near'
}

@test "an audio track that was declared and never filled is no audio" {
    for file in a.mkv a.ts a.flv; do
        film $file "${SOUND[@]}" "${H264[@]}" -af atrim=start=9
        same "$(vpts --check $file | jq -c '[.status, .audio]')" '["ok",null]'
        same "$(shown --audio $file)" "$(span 0 47)"
    done
}

@test "a blank packet in an ASF" {
    ff "${SOUND[@]}" a.wma
    blank a.wma 16384 4096
    damaged a.wma 'part of the file is blank'
}

@test "a stream that ends in a server's error page" {
    film a.ts "${H264[@]}"
    ff -i a.ts -c copy a.h264
    ff -i a.ts -c copy -f matroska - >a.mkv
    for file in a.*; do
        cut_at "$file" 0
        echo '<html><body>502 Bad Gateway</body></html>' >>"$file"
        damaged "$file" 'ends in a web page|damaged near'
    done
}

@test "pictures whose libraries read through zeros" {
    ff -f lavfi -i testsrc2=s=96x64,noise=alls=20 -frames:v 1 a.jpg -frames:v 1 a.jp2 \
        -frames:v 1 -pix_fmt rgb24 -compression_algo deflate a.tif
    blank a.jpg 1536 256
    fails 1 'a.jpg: .*(blank|Corrupt)' imgcodec decode a.jpg
    blank a.tif 7168 1024
    fails 1 'a.tif: .*broken' imgcodec decode a.tif
    truncate -s -2000 a.jp2
    truncate -s +2000 a.jp2
    fails 1 'a.jp2: the file is cut' imgcodec decode a.jp2
}

@test "the zeros that spell a flat JPEG are not damage" {
    ff -f lavfi -i color=gray:s=1024x768,drawbox=0:700:1024:68:red:fill -frames:v 1 flat.jpg -frames:v 1 -c:v mjpeg flat.avi
    od -An -v -tx1 flat.jpg | tr -d ' \n' | grep -E '0{1000}' >/dev/null
    imgcodec decode flat.jpg >/dev/null
    vread flat.avi >/dev/null
}

@test "a fragment that claims millions of samples is refused before they are indexed" {
    film whole.mp4 "${H264[@]}" -movflags frag_keyframe+empty_moov
    for fragment in 2 "$(grep -ao trun whole.mp4 | wc -l)"; do
        cp whole.mp4 a.mp4
        printf '\4\377' | overwrite a.mp4 $(($(offset_of a.mp4 trun "$fragment") + 8))
        fails 1 'a fragment claims more samples' capped 1000 vpts -j 1 a.mp4
        capped 1000 vread -j 1 --salvage a.mp4 | query .meta.damaged | grep 'a fragment is lost'
    done
}

@test "packets lost from a transport stream" {
    film whole.ts "${H264[@]}"
    { head -c "$(packet_at whole.ts 29)" whole.ts && tail -c +$(($(packet_at whole.ts 31) + 1)) whole.ts; } >a.ts
    damaged a.ts 'damaged near'
}

@test "after a blank block, every -j gives the same good frames and the same error" {
    film a.mp4 "${H264[@]}" -preset veryfast -s 512x384
    blank a.mp4 "$(packet_at a.mp4 24)" 256
    for jobs in 1 2 5; do
        vread -j $jobs "${STRIPES[@]}" a.mp4 >$jobs.stream 2>$jobs.err || echo "exit $?" >>$jobs.err
        cmp 1.stream $jobs.stream
        cmp 1.err $jobs.err
    done
    [[ $(xargs <1.err) == "vread: a.mp4: damaged near frame 24 (0.960 s): "*" exit 1" ]]
    same "$(numbers <1.stream)" "$(span 0 23)"
    same "$(shown --index 3,40 a.mp4)" "3 40"
}

@test "with audio too, every -j gives the same frames before damage" {
    film a.mp4 "${SOUND[@]}" "${H264[@]}" -preset veryfast -s 512x384
    blank a.mp4 "$(packet_at a.mp4 29)" 16
    for jobs in 1 3; do
        vread -j $jobs --audio --width 8 a.mp4 >$jobs.stream 2>$jobs.err || echo "exit $?" >>$jobs.err
        vread -j $jobs --audio --width 8 --salvage a.mp4 >$jobs.saved
    done
    cmp 1.stream 3.stream
    cmp 1.err 3.err
    cmp 1.saved 3.saved
    same "$(tensorcat --json 3.stream | wc -l) $(tail -n 1 3.err)" "29 exit 1"
}

@test "files that hold no video" {
    : >empty.mp4
    echo '<!DOCTYPE html><title>Not found</title>' >page.mp4
    seq 1000 >text.mp4
    fails 1 'empty.mp4: the file is empty' vread empty.mp4
    fails 1 'page.mp4: not video or audio: it holds a web page' clipsample page.mp4
    fails 1 'text.mp4: not video or audio' vpts text.mp4
    fails 1 'absent.mp4: .*[Nn]o such file' vread absent.mp4
}

@test "a playlist never leads to another file" {
    film a.ts "${H264[@]}"
    printf 'ffconcat version 1.0\nfile a.ts\n' >list.mp4
    fails 1 'not one that decant reads' vread list.mp4
}

@test "a picture over the limit is refused" {
    film a.mp4 "${H264[@]}" -frames:v 1
    fails 1 'limit-pixels' vread --limit-pixels 1000 a.mp4
}

@test "a bad video costs only itself, as --on-error says" {
    film a.mp4 "${H264[@]}" -movflags faststart
    cp a.mp4 b.mp4
    cp a.mp4 c.mp4
    cut_at b.mp4 15
    for policy in 'continue a.mp4 c.mp4 1' 'skip a.mp4 c.mp4 0' 'stop a.mp4 1'; do
        code=0
        clipsample -j 3 --on-error "${policy%% *}" ./*.mp4 >clips.stream 2>errors || code=$?
        same "$(query '.key[2:]' <clips.stream | xargs) $code" "${policy#* }"
        grep -q 'b.mp4: .*the file is cut' errors
    done
}

@test "a length that a streaming writer left unknown is not damage" {
    for format in matroska avi flv asf; do
        film - "${SOUND[@]}" "${H264[@]}" -f $format | cat >live.$format
        whole live.$format
    done
}

@test "stray bytes after the end are not damage" {
    for file in a.mp4 a.mkv a.ts a.m2ts; do
        film $file "${H264[@]}"
        printf 'TAG%125s' 'a title' >>$file
        whole $file
    done
}

@test "transport streams joined with timestamps that run on are whole" {
    ff -f lavfi -i testsrc2=s=96x64:r=25:d=1 -pix_fmt yuv420p -bf 0 a.ts
    ff -i a.ts -c copy -output_ts_offset 1 b.ts
    cat a.ts b.ts >both.ts
    same "$(vread --chunk all both.ts | query '.tensors.video.shape[0]')" 50
    same "$(cat a.ts b.ts | vread --chunk all - | query '.tensors.video.shape[0]')" 50
}

@test "the limit on a picture counts its own pixels, not the decoder's padding" {
    for name in a.mp4 a.ts a.avi a.y4m; do
        ff -f lavfi -i testsrc2=s=100x100:r=25:d=0.2 -pix_fmt yuv420p "$name"
        vread --limit-pixels 10000 "$name" >/dev/null
        fails 1 'over the limit.*--limit-pixels' vread --limit-pixels 9999 --width 8 "$name"
    done
}
