#!/usr/bin/env bash
# Looks at a video, and says what to try next. Usage: demo.sh BUILD_FOLDER [VIDEO]
set -euo pipefail

build=$1
video=${2:-}
PATH=$(readlink -f "$build/bin"):$PATH

# landscape NUMBER: a PPM of ripples, in colours of its own.
landscape() {
    LC_ALL=C awk -v k="$1" 'BEGIN {
        printf "P3\n240 120\n255\n"
        for (y = 0; y < 120; y++)
            for (x = 0; x < 240; x++) {
                wave = sin(x / (5 + 4 * k) + 2 * sin(y / (19 - 5 * k))) + sin(sqrt((x - 120) ^ 2 + (y - 30 * k) ^ 2) / 7)
                for (c = 0; c < 3; c++)
                    print int(128 + 110 * sin(0.7 * wave + 2.1 * k + 0.9 * c))
            }
    }'
}

# The tools make it themselves: a pan across each of three pictures, with a few frames dropped.
make_video() {
    local shot frame
    for shot in 0 1 2; do
        landscape $shot | imgcodec decode --width 1280 --filter bicubic - | imgcodec encode -o "$build/demo-$shot.png"
    done
    for frame in $(seq 0 269); do
        echo "demo-$((frame / 90)).png|$((frame % 90 * 6)),$((frame % 90 * 2)),640,360"
    done >"$build/demo.txt"
    imgcodec decode --manifest "$build/demo.txt" --column path=1 --column box=2 | vwrite --rate 30 --crf 10 -o "$build/demo-steady.mp4"
    vread --index 0:150,154:270 "$build/demo-steady.mp4" | vwrite -o "$video"
    rm "$build"/demo{-?.png,.txt,-steady.mp4}
}

show() {
    printf '\n$ %s\n' "$1"
    bash -c "$1"
}

if [ -z "$video" ]; then
    video=$build/demo.mp4
    [ -f "$video" ] || make_video
fi
[[ $video != -* ]] || video=./$video
printf -v video %q "$video"
printf -v sheet %q "$build/sheet.png"

show "clipsample --frames 8 --short 256 --crop 224 $video | tensorcat --list --select video:index"
show "vpts --plot $video"
show "clipsample --frames 12 $video | imgcodec sheet -o $sheet"
cat <<EOF

Open $sheet to see those frames. The tools are in $build/bin. Next, try:
  $build/bin/vscan $video
  $build/bin/vwrite --start 1 --end 3 --short 256 -o clip.mp4 $video
  man -l man/decant-tutorial.7
EOF
