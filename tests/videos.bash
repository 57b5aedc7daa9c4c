# Videos whose frames can be told apart, and ways to read them back.
#
# A test picture is 64x48. Its top half is eight stripes that spell the frame's number in binary, lowest bit on
# the left. Its bottom half drifts, so that encoders have motion to predict.
# shellcheck disable=SC2034 # the bats files use these

FRAMES=48
FRAME_BYTES=$((64 * 48 * 3))

# Keyframes every twelve frames, with B-frames between. In an open group some lean on the group before.
H264=(-c:v libx264 -g 12 -sc_threshold 0 -bf 3 -b_strategy 0)
OPEN_H264=("${H264[@]}" -x264-params open-gop=1)
X265=log-level=none:pools=none:frame-threads=1:keyint=12:scenecut=0:bframes=3:b-adapt=0
OPEN_HEVC=(-c:v libx265 -x265-params "$X265")
MPEG=(-g 12 -bf 2 -q:v 2 -sc_threshold 1000000000)
VP9=(-c:v libvpx-vp9 -g 12 -cpu-used 8 -crf 20 -b:v 0)
SOUND=(-f lavfi -i sine=duration=3)

# Shrinks a picture to one sample of each stripe, over one row of the rest.
STRIPES=(--color gray --filter nearest --width 8 --height 2)

# film FILE OPTION...: encodes the numbered frames, at RATE frames a second or else 25.
film() {
    local file=$1 frames=$BATS_SUITE_TMPDIR/numbered.yuv
    local luma='if(lt(Y,24), 30+190*mod(floor(N/pow(2,floor(X/8))),2), 120+60*sin((X+Y+2*N)/4))'
    shift
    if [ ! -e "$frames" ]; then
        ff -f lavfi -i "nullsrc=s=64x48,format=yuv420p,geq=lum='$luma':cb=128:cr=128" -frames:v $FRAMES \
            -f rawvideo "$frames.$BASHPID"
        mv "$frames.$BASHPID" "$frames"
    fi
    ff -f rawvideo -s 64x48 -framerate "${RATE:-25}" -i "$frames" "$@" -threads 1 "$file"
}

# remux COMMAND FILE ARGUMENT...: see remux.py.
remux() {
    /usr/bin/python3 -IS "$(dirname "${BASH_SOURCE[0]}")/remux.py" "$@"
}

# piped FILE COMMAND...: runs the command with the file on a real pipe, which cannot seek.
piped() {
    local file=$1
    shift
    "$@" - < <(cat "$file")
}

# numbers: the number on each picture of a stream that was made with STRIPES.
numbers() {
    tensorcat --to raw | od -An -v -tu1 -w16 |
        awk '{ n = 0; for (i = 8; i; i--) n = 2 * n + ($i > 128); printf "%s%d", (NR > 1 ? " " : ""), n }'
}

# shown ARGUMENT...: the numbers on the frames that vread gives.
shown() {
    vread "${STRIPES[@]}" "$@" | numbers
}

# span FIRST LAST
span() {
    seq -s ' ' "$1" "$2"
}

# values TENSOR: its elements in each record of a stream, with a bar between records.
values() {
    query ".tensors[\"$1\"].value | flatten | join(\" \")" | paste -sd '|'
}

# pictures: a line of hexadecimal for each full-size picture of a stream.
pictures() {
    tensorcat --to raw | od -An -v -tx8 -w$FRAME_BYTES
}

# packet_at FILE N: the position of the video's packet N, counting those that have one.
packet_at() {
    ffprobe -v error -select_streams v -show_entries packet=pos -of json "$1" |
        jq -r "[.packets[].pos | values][$2]"
}

# offset_of FILE TEXT [N]: where the text stands for the Nth time, or the first.
offset_of() {
    LC_ALL=C grep -abo -- "$2" "$1" | LC_ALL=C sed -n "${3:-1}s/:.*//p"
}

# exact FILE [NUMBERS]: it shows these frames, or all, and every way of reading it gives the same pixels and
# times without a word of complaint. Leaves vpts's table in times.tsv.
exact() {
    local file=$1
    {
        vread -j 1 "$file" >whole.stream
        piped "$file" vread -j 3 >piped.stream
        # With no memory to spare, each frame is sought on its own.
        vread -j 3 --memory 1 --index ::-1 "$file" >backward.stream
        vpts "$file" >times.tsv
    } 2>complaints
    same "$(cat complaints)" ""
    same "$(shown "$file")" "${2:-$(span 0 $((FRAMES - 1)))}"

    local way row='.tensors | [.["video:index", "video:pts", "video:pts_seconds", "video:duration_seconds"].value[0]] | @tsv'
    for way in whole piped backward; do
        paste <(query "$row" <$way.stream) <(pictures <$way.stream) >$way.rows
    done
    cmp whole.rows piped.rows
    cmp whole.rows <(tac backward.rows)
    same "$(awk '{ printf "%s %s %.6f %.6f\n", $1, $2, $3, $4 }' whole.rows)" \
        "$(awk 'NR > 1 { printf "%s %s %.6f %.6f\n", $1, $2, $3, $4 }' times.tsv)"
}

# steady FILE [NUMBERS]: exact, and its frames keep to RATE, or 25 a second, within a millisecond.
steady() {
    exact "$@"
    same "$(awk "NR > 1 && (\$3 - \$1 / (${RATE:-25})) ^ 2 > 1e-6" times.tsv)" ""
}
