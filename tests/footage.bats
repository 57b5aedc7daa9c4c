#!/usr/bin/env bats
# What cameras, editors and browsers leave in a video: tags, fields, crops, edits, rates and scattered headers.

load common
load videos

VP8=(-c:v libvpx -g 12 -qmax 8 -b:v 1M -auto-alt-ref 0)
HEVC=(-c:v libx265 -x265-params "$X265")

# raw ARGUMENT...: the bytes of vread's frames.
raw() {
    vread "$@" | tensorcat --select video --to raw
}

# levels ARGUMENT...: the same as numbers.
levels() {
    raw "$@" | od -An -v -tu1 | xargs
}

# near ACTUAL EXPECTED LEVELS: two lists of numbers differ by no more than that.
near() {
    same "$(paste <(xargs -n 1 <<<"$1") <(xargs -n 1 <<<"$2") |
        awk -v most="$3" 'NF < 2 || ($1 - $2) ^ 2 > most ^ 2 { print NR ": " $1 " for " $2; exit }')" ""
}

metadata() {
    vpts --format json "$2" | jq -r "$SHORTEST | $1"
}

@test "every video format that the manual lists decodes" {
    local -A muxer=([qt]=mov [divx]=avi [ogm]=ogg [mpe]=mpeg [m2p]=vob [mpv]=mpeg2video [m2t]=mpegts [rmvb]=rm)
    local extension options outputs=()
    read -ra extensions < <(sed -n '/^\.It Video$/,/^\.It /{/^\./!p;/^\.It Audio/q}' "$BATS_TEST_DIRNAME/../man/decant.7" | xargs)
    [ ${#extensions[@]} -gt 40 ]
    mkdir all
    for extension in "${extensions[@]}"; do
        case $extension in
        3gp | 3g2) options="-s 176x144 -an" ;;
        asf | wmv | rm*) options="-g 1" ;;
        dv) options="-s 720x576" ;;
        hevc | h265 | 265) options="-x265-params $X265" ;;
        obu) options="-c:v libaom-av1 -cpu-used 8" ;;
        ogm) options="-c:v libtheora" ;;
        *) options= ;;
        esac
        read -ra options <<<"$options ${muxer[$extension]:+-f ${muxer[$extension]}}"
        outputs+=("${options[@]}" -frames:v 6 -q:v 2 -threads 1 "all/a.$extension")
    done
    film last.nut "${outputs[@]}"
    same "$(vread "${STRIPES[@]}" --chunk all all | tee all.stream | query .meta.key | wc -l)" ${#extensions[@]}
    same "$(numbers <all.stream)" "$(for _ in "${extensions[@]}"; do span 0 5; done | xargs)"
}

# Colour

# orange FILE MATRIX RANGE OPTION...: a flat 200,100,40 in those terms, with no tags but the options'.
# The frames need them too, from setparams, or FFmpeg 7 converts the pixels to the encoder's.
orange() {
    ff -f lavfi -i color=0xc86428:s=64x64,format=rgb24 -frames:v 1 \
        -vf "scale=out_color_matrix=$2:out_range=$3,format=yuv420p" -f rawvideo - |
        ff -f rawvideo -s 64x64 -i - "${@:4}" "$1"
}

@test "tags that only the container holds" {
    orange hevc.mkv bt709 tv "${HEVC[@]}"
    orange vp8.webm bt709 tv "${VP8[@]}"
    orange prores.mov bt709 tv -c:v prores_ks
    for file in hevc.mkv vp8.webm prores.mov; do
        ff -i $file -c copy -colorspace bt709 -color_primaries bt709 -color_trc bt709 tagged-$file
        near "$(levels --crop 1 tagged-$file)" "200 100 40" 3
        same "$(metadata .color.matrix tagged-$file)" bt709
    done
    orange full.webm bt601 pc "${VP8[@]}" -vf setparams=range=pc -color_range pc
    same "$(metadata .color.range full.webm)" pc
    near "$(levels --crop 1 full.webm)" "200 100 40" 3
}

@test "the stream's own tags win over the container's" {
    orange a.mkv bt709 tv -c:v libx265 -x265-params "$X265:scaling-list=default:temporal-layers=1:sar=7\:3" \
        -vf setparams=colorspace=bt709
    ff -i a.mkv -c copy -colorspace smpte170m -color_range pc tagged.mkv
    near "$(levels --crop 1 tagged.mkv)" "200 100 40" 3
}

@test "--color-matrix and --color-range overrule tags" {
    orange a.mp4 bt2020 pc -qp 0 -vf setparams=colorspace=bt709:range=tv
    same "$(metadata '.color | "\(.matrix) \(.range)"' a.mp4)" "bt709 tv"
    near "$(levels --crop 1 --color-matrix bt2020 --color-range full a.mp4)" "200 100 40" 2
    orange a.avi bt709 tv -c:v mjpeg -q:v 1 -vf setrange=pc -pix_fmt yuvj420p
    near "$(levels --crop 1 --color-matrix bt709 --color-range limited a.avi)" "200 100 40" 3
    fails 2 'bt601, bt709' vread --color-matrix ntsc a.mp4
}

@test "gray keeps its codes, unless it is tagged limited and not kept" {
    head -c 256 /dev/zero | tr '\0' '\024' >twenty
    ff -f rawvideo -pix_fmt gray -s 16x16 -i twenty -qp 0 plain.mp4 -c:v libx264 -qp 0 -bsf:v h264_metadata=video_full_range_flag=0 limited.ts
    same "$(levels --crop 1 plain.mp4)" "20 20 20"
    same "$(levels --crop 1 limited.ts)" "5 5 5"
    same "$(levels --crop 1 --color keep limited.ts)" 20
    same "$(levels --crop 1 --color-range full limited.ts)" "20 20 20"
}

@test "H.264 that is joined on keeps its own range and colours" {
    orange gray.h264 bt601 tv -pix_fmt gray
    orange colour.h264 bt601 tv
    orange tagged.h264 bt709 pc -vf setparams=colorspace=bt709:range=pc -color_range pc
    same "$(metadata '.color | "\(.matrix) \(.range)"' tagged.h264)" "bt709 pc"
    cat gray.h264 colour.h264 tagged.h264 colour.h264 gray.h264 >a.h264
    near "$(levels --crop 1 --index 1:4 a.h264)" "200 100 40 200 100 40 200 100 40" 3
    same "$(levels --crop 1 --index 4 a.h264)" "$(levels --crop 1 gray.h264)"
}

@test "WebM's alpha, from a seek and from a pipe" {
    for codec in libvpx libvpx-vp9; do
        film a.webm -vf 'format=yuva420p,geq=lum=p(X\,Y):a=5*N' "${VP8[@]}" -c:v $codec -cpu-used 8
        near "$(levels --color keep --crop 1 --index 40,3,17 a.webm | cut -d ' ' -f 4,8,12)" "200 15 85" 2
        cmp <(raw --color rgba a.webm) <(piped a.webm raw --color rgba)
    done
}

@test "a keyframe of WebM's colour need not be one of its alpha" {
    ff -filter_complex 'testsrc2=s=96x64:d=1[a];mandelbrot=s=96x64,trim=duration=1[b];[a][b]concat[colour];
        testsrc=s=96x64:d=2,format=gray[alpha];[colour][alpha]alphamerge' -c:v libvpx -auto-alt-ref 0 -keyint_min 1 \
        -g 200 -threads 1 a.webm
    cmp <(raw --color rgba --index 49 a.webm) <(piped a.webm raw --color rgba | tail -c $((96 * 64 * 4)))
}

# Fields

# fields FILE FIRST OPTION...: a red field and then a blue one, of which the first is top or bottom.
fields() {
    ff -f lavfi -i 'color=0xc82828:s=32x16:d=0.04' -f lavfi -i 'color=0x283cc8:s=32x16:d=0.04' \
        -filter_complex "concat,format=yuv420p,weave=$2,setfield=${2:0:1}ff" -flags +ildct "${@:3}" "$1"
}

@test "interlaced chroma comes from its own field, and --deinterlace keeps the first" {
    local red="200 40 40" blue="40 60 200"
    fields top.mp4 top -qp 1 -top 1
    fields bottom.mkv bottom -c:v ffv1 -top 0
    fields alpha.mkv top -c:v ffv1 -top 1 -pix_fmt yuva420p
    near "$(levels --crop 1x4 top.mp4)" "$red $blue $red $blue" 4
    near "$(levels --crop 1x4 bottom.mkv)" "$blue $red $blue $red" 4
    near "$(levels --crop 1x2 --color rgba alpha.mkv)" "$blue 255 $red 255" 4
    for file in top.mp4 bottom.mkv; do
        near "$(levels --deinterlace --crop 1x4 $file)" "$red $red $red $red" 4
    done
    near "$(levels --deinterlace --crop 1x2 --color rgba alpha.mkv)" "$red 255 $red 255" 4
}

@test "--deinterlace leaves progressive frames alone, even with pulldown" {
    film a.mp4 "${H264[@]}"
    RATE=24000/1001 film b.mp4 "${H264[@]}" -g 5 -x264-params pic-struct=1
    cmp <(raw a.mp4 b.mp4) <(raw --deinterlace a.mp4 b.mp4)
}

# Crops

# cut_out FILE WIDTH HEIGHT X Y: that box of its first frame, as vread gives it.
cut_out() {
    raw --index 0 "$1" | ff -f rawvideo -pix_fmt rgb24 -s 64x48 -i - -vf "crop=$2:$3:$4:$5" -f rawvideo - |
        od -An -v -tu1 | xargs
}

@test "the container's crop is applied, wherever it starts" {
    ff -f lavfi -i testsrc2=s=64x48:d=0.2 -qp 10 a.mov "${VP8[@]}" a.ivf
    for corner in "8 4" "3 5"; do
        read -r x y <<<"$corner"
        remux aperture a.mov 21 10 "$x" "$y" >cropped.mov
        remux webm a.ivf 40 "$x" "$y" $((43 - x)) $((38 - y)) >cropped.webm
        for pair in cropped.mov:a.mov cropped.webm:a.ivf; do
            same "$(metadata '"\(.width)x\(.height)"' "${pair%:*}")" 21x10
            # At the box's edge, chroma may come from either side.
            near "$(levels --index 0 --crop 19x8 "${pair%:*}")" "$(cut_out "${pair#*:}" 19 8 $((x + 1)) $((y + 1)))" 2
        done
        cmp <(raw cropped.webm) <(piped cropped.webm raw)
    done
}

@test "a crop that leaves nothing is ignored" {
    film a.ivf "${VP8[@]}" -frames:v 2
    remux webm a.ivf 40 60 0 4 0 >a.webm
    same "$(metadata .width a.webm)" 64
    cmp <(raw a.ivf) <(piped a.webm raw)
    film a.mov -frames:v 2
    for width in 0 100; do
        remux aperture a.mov $width 10 0 0 >cropped.mov
        cmp <(raw a.mov) <(raw cropped.mov)
    done
}

@test "Matroska's size for display is that of what the crop leaves, or of the whole" {
    film a.ivf "${VP8[@]}" -frames:v 2
    for pair in '32 48:32' '96 48:96' '64 48:32'; do
        # shellcheck disable=SC2086 # two numbers
        remux webm a.ivf 40 16 0 16 0 ${pair%:*} >a.webm
        same "$(vread --square-pixels --index 0 a.webm | query .tensors.video.shape)" "[1,48,${pair#*:},3]"
    done
}

# Edit lists

@test "edits cut, reorder and repeat open groups" {
    film a.mp4 "${OPEN_HEVC[@]}"
    remux edits a.mp4 1400:200 400:240 520:160 >edited.mp4
    steady edited.mp4 "$(span 35 39) $(span 10 15) $(span 13 16)"
    same "$(vpts --check edited.mp4 | jq -r .status)" ok
}

@test "an empty edit lengthens a frame, and a speed changes their times" {
    film a.mp4 "${H264[@]}"
    remux edits a.mp4 -:500 0:80 -:100 400:160:0.5 800:40:2 1200:300:0 -:50 >edited.mp4
    exact edited.mp4 "0 1 10 11 20 21 30"
    same "$(sed 1d times.tsv | cut -f 4 | xargs printf '%.2f ')" "0.04 0.14 0.08 0.08 0.02 0.02 0.35 "
    remux edits a.mp4 0:3840:0.5 >slow.mp4
    same "$(metadata '"\(.frames) \(.fps)"' slow.mp4)" "48 25/2"
    remux edits a.mp4 800:400:-1 >backwards.mp4
    fails 1 'speed of -1, which is not supported' vread backwards.mp4
}

@test "audio follows the edits to the sample" {
    ff -f lavfi -i 'aevalsrc=0.4*sin(2*PI*(200+90*t)*t):s=8000:d=2' a.wav
    film a.mov -i a.wav "${H264[@]}" -c:a alac
    remux edits a.mov 1000:200 -:100 120:280 400:100:2 >edited.mov
    vread a.wav | tensorcat --to raw >whole
    vread --no-video edited.mov | tensorcat --to raw >got
    same "$(wc -c <got)" $((680 * 32))
    cmp <(head -c $((580 * 32)) got) <(
        dd if=whole bs=32 skip=1000 count=200 status=none
        head -c 3200 /dev/zero
        dd if=whole bs=32 skip=120 count=280 status=none
    )
    cmp <(tail -c 3200 got) <(vread --sample-rate 4000 --start 0.4 --end 0.6 a.wav | tensorcat --to raw)
    cmp got <(vread --audio --chunk 3 edited.mov | tensorcat --select audio --to raw)
    same "$(metadata '"\(.audio.duration * 1000) \(.audio.gaps)"' edited.mov)" "680 1"
}

@test "damage is found through edits" {
    film a.mp4 "${H264[@]}" -qp 1
    blank a.mp4 $(($(packet_at a.mp4 24) + 40)) 200
    remux edits a.mp4 0:200 960:200 >edited.mp4
    fails 1 'damaged near frame 5' vread --chunk all edited.mp4
    same "$(shown --salvage edited.mp4 2>/dev/null | wc -w)" 10
}

# Browsers

@test "a rate of 1000 gives way to the timestamps" {
    film a.ivf "${VP8[@]}"
    remux webm a.ivf 40 >a.webm
    exact a.webm
    same "$(metadata '.fps | split("/") | (.[0] | tonumber) / (.[1] | tonumber) | round' a.webm)" 25
    same "$(tail -n 1 times.tsv | cut -f 4)" 0.040000
    same "$(query '.meta["video:fps"]' <piped.stream | uniq)" "$(metadata .fps a.webm)"
}

@test "a likely rate gives way too, but not to a gap" {
    film a.mkv -bf 0 -bsf:v setts=ts=2*TS
    same "$(metadata '"\(.fps) \(.duration)"' a.mkv)" "25/2 3.84"
    film gap.mkv -bf 0 -bsf:v 'setts=ts=TS+5000*gte(N\,20)'
    same "$(metadata .fps gap.mkv)" 25/1
}

@test "a recording may end with the ID of a block, but not inside one" {
    film a.ivf "${VP8[@]}"
    remux webm a.ivf 40 >whole.webm
    for ending in '\xa3' '\x1f' '\x1f\x43\xb6\x75'; do
        cat whole.webm <(printf %b "$ending") >a.webm
        exact a.webm
    done
    cat whole.webm <(printf '\xa3\x90\x81') >a.webm
    head -c -1 whole.webm >b.webm
    same "$(vpts --check a.webm b.webm | jq -r .status | xargs)" "damaged damaged"
}

# Seeking

@test "the build of x264, which only the first packet names, holds after a seek" {
    ff -f lavfi -i mandelbrot=s=320x240:maxiter=64,trim=end_frame=12 -qp 0 -preset superfast -g 4 -threads 1 new.mp4 \
        -qp 0 -preset superfast -g 4 -threads 1 -write_crc32 0 new.mkv
    for extension in mp4 mkv; do
        LC_ALL=C sed 's/x264 - core [0-9]*/x264 - core 142/' new.$extension >old.$extension
        run ! cmp -s <(raw --index 11 new.$extension) <(raw --index 11 old.$extension)
        cmp <(raw --index 11 old.$extension) <(raw -j 1 old.$extension | tail -c $((320 * 240 * 3)))
    done
}

# sent_once FILE PATTERN: a raw stream with only the first copy of the bytes that match.
sent_once() {
    perl -0777 -pe "s/($2)/\$seen++ ? '' : \$1/gse" "$1"
}

@test "parameter sets that change once hold after a seek, though the old ones decode without complaint" {
    film first.h264 -g 12 -bf 0 -frames:v 12
    film second.h264 -g 12 -bf 0 -vf trim=start_frame=12 -crf 20
    cat first.h264 <(sent_once second.h264 '\0\0\0\1\x67.*?\0\0\0\1\x68.*?(?=\0\0\1)') >a.h264
    for file in a.mp4 a.mkv; do
        ff -i a.h264 -c copy $file
        exact $file
    done
}

@test "sequence headers that are sent once hold after a seek" {
    film a.m2v -g 12 -q:v 2 -intra_matrix "8$(printf ',20%.0s' {1..63})"
    sent_once a.m2v '\0\0\1\xb3.*?(?=\0\0\1\xb8)' >once.m2v
    film a.m4v -c:v mpeg4 -g 12 -q:v 2 -f m4v
    sent_once a.m4v '\0\0\1\xb0.*?(?=\0\0\1\xb3)' >once.m4v
    ff -fflags +genpts -i once.m2v -c copy mpeg2.ts
    ff -i once.m4v -c copy mpeg4.avi
    exact mpeg2.ts
    exact mpeg4.avi
}

@test "Motion JPEG's tables that are sent once hold after a seek" {
    film a.mjpeg -q:v 3 -huffman default
    sent_once a.mjpeg '\xff\xdb\0\x43.{65}' >once.mjpeg
    ff -i once.mjpeg -c copy a.avi -c copy a.mov
    exact a.avi
    exact a.mov
}
