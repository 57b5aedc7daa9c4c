#!/usr/bin/env bats
# vscan: shots, their scores, and its lines as a manifest.

load common
load videos

SIZE=s=160x90:r=25
CODING=(-c:v libx264 -preset veryfast -g 20 -sc_threshold 0 -pix_fmt yuv420p -threads 1)

# graph FILE FILTERS [OPTION...]
graph() {
    ff -filter_complex "$2" "${CODING[@]}" "${@:3}" "$1"
}

# Cuts at 50 and 100, a dissolve from 140 to 160, and a fade through black from 215 to 240.
setup_file() {
    local format=format=yuv420p,settb=1/25
    graph "$BATS_FILE_TMPDIR/film.mp4" "testsrc2=$SIZE:d=2,${format}[a]; smptebars=$SIZE:d=2,${format}[b];
        mandelbrot=$SIZE,trim=0:2.4,${format}[c]; testsrc=$SIZE:d=3.6,$format,fade=out:75:15[d];
        rgbtestsrc=$SIZE:d=3,$format,fade=in:0:10[e];
        [c][d]xfade=duration=0.8:offset=1.6[cd]; [a][b][cd][e]concat=n=4"
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/film.mp4" .
}

# scan FILTER ARGUMENT...: the filter's result for each line, on one line.
scan() {
    vscan "${@:2}" | jq -rc "$1" | paste -sd ' '
}

@test "cuts are found to the frame, and a dissolve and a fade are one boundary each" {
    read -ra firsts <<<"$(scan .first film.mp4)"
    same "${#firsts[@]}: ${firsts[*]:0:3}" "5: 0 50 100"
    ((firsts[3] > 140 && firsts[3] < 160 && firsts[4] > 215 && firsts[4] < 240))
    same "$(scan .first --threshold 100 film.mp4)" 0
    same "$(scan '[.first, .last, .start, .end]' --whole film.mp4)" '[0,304,0,12.2]'
}

@test "a flash, a pan and a change of light are no boundary; a change of colour alone is" {
    graph a.mp4 "mandelbrot=s=480x270:start_scale=0.5,trim=0:0.04,loop=80:1,crop=160:90:4*n:2*n,eq=brightness='0.6*between(n,30,31)-n/400':eval=frame"
    same "$(scan .first a.mp4)" 0
    graph b.mp4 "color=red:$SIZE:d=1[a]; color=green:$SIZE:d=1[b]; [a][b]concat"
    same "$(scan .first b.mp4)" "0 25"
}

@test "the lines are the same for every -j, from a pipe, and without vector code" {
    ff -i film.mp4 -c copy film.ts
    vscan -j 1 --max 1 film.ts >one
    vscan -j 3 --max 1 film.ts | cmp - one
    DECANT_KERNELS=portable vscan -j 2 --max 1 film.ts | cmp - one
    piped film.ts vscan --max 1 | sed 's/"-"/"film.ts"/' | cmp - one
}

@test "--min joins short shots, and --max splits long ones equally" {
    same "$(scan '.end - .start >= 2.5' --min 2.5 film.mp4 | tr ' ' '\n' | sort -u)" true
    same "$(scan 'select(.first < 100) | .last' --max 0.9 film.mp4)" "15 32 49 65 82 99"
    fails 2 'whole .* takes no' vscan --whole --max 1 film.mp4
    fails 2 'threshold 0: expected a number above 0' vscan --threshold 0 film.mp4
}

@test "each line selects its own frames, and passes on its row" {
    RATE=30000/1001 film ntsc.mkv "${H264[@]}"
    same "$(vscan --max 0.1 ntsc.mkv | vread "${STRIPES[@]}" --manifest - | tensorcat --select video | numbers)" "$(span 0 47)"
    printf 'path,key,start,end,label,hash,note\nfilm.mp4,take,1,3,cat,old,"a ""b"""\nfilm.mp4,,11,,7,,\n' >rows.csv
    same "$(scan '[.first, .last, .key, .label, .note, (.hash | length)]' --manifest rows.csv)" \
        '[25,49,"take@1-2","cat","a \"b\"",16] [50,74,"take@2-3","cat","a \"b\"",16] [275,304,null,7,"",16]'
    vscan --whole film.mp4 | vscan --manifest - | cmp - <(vscan film.mp4)
    echo '{"path":"film.mp4","start":60}' >late.jsonl
    fails 1 'line 1: film.mp4: no frame is in its segment' vscan --manifest late.jsonl
}

@test "a name that is not UTF-8 comes back through its line" {
    mv film.mp4 $'caf\xe9.mp4'
    same "$(vscan --whole caf* | vscan --whole --manifest - | jq -c '[.source, .last]')" '["caf%E9.mp4",304]'
}

@test "brightness and motion are of luma at full range, in any pixel format" {
    local luma="nullsrc=$SIZE:d=0.4,format=gray,geq=lum='51+51*mod(N,2)'"
    ff -f lavfi -i "$luma" -c:v ffv1 gray.mkv -c:v ffv1 -pix_fmt yuv420p limited.mkv \
        -c:v ffv1 -pix_fmt yuv422p10le deep.mkv -c:v png -pix_fmt rgb24 rgb.mov
    for file in gray.mkv limited.mkv deep.mkv rgb.mov; do
        same "$file $(scan '[.brightness, .motion] | map(. * 100 | round)' --whole $file)" "$file [30,20]"
    done
}

@test "black and frozen are shares of the frames" {
    graph a.mp4 "testsrc2=$SIZE:d=1[a]; color=black:$SIZE:d=1[b]; testsrc2=s=160x90:r=12.5:d=2,fps=25[c];
        [a][b][c]concat=n=3"
    same "$(scan '[.black, .frozen] | map(. * 10 | round)' a.mp4)" '[0,0] [10,10] [0,5]'
    same "$(scan .black --whole a.mp4)" 0.25
}

@test "blur lowers sharpness, and dimming or enlarging hardly does" {
    local source=testsrc2=s=320x180:d=0.2
    graph sharp.mp4 $source
    graph dim.mp4 $source,eq=contrast=0.5
    graph large.mp4 $source,scale=1280:720:flags=neighbor
    graph soft.mp4 $source,gblur=sigma=2
    vscan sharp.mp4 dim.mp4 large.mp4 soft.mp4 |
        jq -se 'map(.sharpness) | (.[:3] | min > 0.75 * max) and .[3] < 0.5 * .[0]'
}

@test "the box is inside the bars of the upright picture, and the hash ignores them" {
    local source=mandelbrot=s=128x72,trim=0:0.4
    graph bare.mp4 $source
    graph box.mp4 $source,pad=160:96:8:16 -qp 0
    graph letter.mp4 $source,pad=128:96:0:12 -qp 0
    turn box.mp4 turned.mp4
    same "$(scan .box bare.mp4 box.mp4)" '[0,0,128,72] [8,16,128,72]'
    same "$(scan .box turned.mp4)" '[16,24,72,128]'
    graph moon.mp4 "nullsrc=$SIZE:d=0.4,format=gray,geq=lum='200*lt(hypot(X-80,Y-45),25)'"
    same "$(scan .box moon.mp4)" '[0,0,160,90]'
    graph other.mp4 testsrc2=$SIZE:d=0.4
    read -r bare letter other <<<"$(scan .hash bare.mp4 letter.mp4 other.mp4)"
    apart() { /usr/bin/python3 -c "print(bin(0x$1 ^ 0x$2).count('1'))"; }
    (($(apart "$bare" "$letter") <= 10 && $(apart "$bare" "$other") > 16))
}

@test "large H.264, which is not all deblocked, scores as its exact pictures do" {
    graph a.mp4 testsrc2=s=960x540:d=0.4
    ff -i a.mp4 -c:v rawvideo exact.nut
    vscan a.mp4 exact.nut | jq -se 'map([.brightness, .motion, .sharpness]) | transpose | all(min > 0.99 * max)'
}

@test "a video that changes its size is scanned to its end" {
    graph a.ts testsrc2=$SIZE:d=1
    graph b.ts smptebars=s=90x120:r=25:d=1
    cat a.ts b.ts >both.ts
    same "$(scan '[.first, .last, .box]' both.ts)" '[0,24,[0,0,160,90]] [25,49,[0,0,160,90]]'
}

@test "a damaged video gives no line, unless it is salvaged" {
    blank film.mp4 $(($(packet_at film.mp4 200) + 20)) 200
    fails 1 'film.mp4: damaged near frame' vscan -j 3 film.mp4
    vscan -j 1 --salvage film.mp4 >one 2>warning
    grep -q salvaged warning
    jq -se 'all(.damaged) and .[1].first == 50' one
    vscan -j 3 --salvage film.mp4 2>/dev/null | cmp - one
}
