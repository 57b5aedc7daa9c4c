#!/usr/bin/env bash
# Runs the main job and shows the result. Usage: demo.sh BUILD_FOLDER [VIDEO]
set -euo pipefail

build=$1
video=${2:-}
PATH=$(readlink -f "$build/bin"):$PATH

if [ -z "$video" ]; then
    video=$build/demo.mp4
    [ -f "$video" ] || ffmpeg -nostdin -v error -f lavfi -i testsrc2=size=1280x720:rate=30:duration=10 \
        -pix_fmt yuv420p -c:v libx264 -preset veryfast -g 60 "$video"
fi

printf '\n$ clipsample --frames 8 --short 256 --crop 224 %q | tensorcat --list\n' "$video"
clipsample --frames 8 --short 256 --crop 224 -- "$video" | tensorcat --list
printf '\nThe tools are in %s/bin. Each has --help, and a page: man -l man/clipsample.1\n' "$build"
