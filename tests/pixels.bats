#!/usr/bin/env bats
# The pixel options, through vread. The C tests check the arithmetic; these check that each option reaches it.

load common
load records

# Lossless videos of two like frames. In `grid`, 4x2, pixel i is 10i, 10i + 1, 10i + 2.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local i
    for i in {0..15}; do
        little_endian 3 $((i % 8 * 10 * 0x010101 + 0x020100))
    done | ff -f rawvideo -pix_fmt rgb24 -s 4x2 -i - -c:v png grid.mov
    turn grid.mov turned.mov
    ff -i grid.mov -vf setsar=2 -c:v png wide.mov
    printf '\xc8\x64\x00\x33%.0s' 1 2 | ff -f rawvideo -pix_fmt rgba -s 1x1 -i - -c:v png clear.mov
    for format in yuv420p yuv422p10le rgb24; do
        ff -f lavfi -i testsrc2=s=98x66:d=0.08 -pix_fmt $format -c:v rawvideo $format.nut
    done
}

# first VIDEO OPTION...: its first frame.
first() {
    vread --index 0 "$BATS_FILE_TMPDIR/$1" "${@:2}"
}

pixels() {
    first "$@" | tensorcat --to raw | bytes
}

# The grid's red channel, row by row.
reds() {
    first grid.mov "$@" | query '.tensors.video.value[0] | map(map(.[0]))'
}

size() {
    first "$@" | query '.tensors.video.shape | "\(.[2])x\(.[1])"'
}

# The type of the grid's pixel 1 and its values, to three decimals.
second_pixel() {
    first grid.mov "$@" | query '.tensors.video | [.dtype, (.value[0][0][1][] * 1000 | round / 1000)]'
}

@test "pixels: --color chooses the channels" {
    same "$(second_pixel)" '["U8",10,11,12]'
    same "$(second_pixel --color bgr)" '["U8",12,11,10]'
    same "$(second_pixel --color gray)" '["U8",11]'
    same "$(second_pixel --color rgba)" '["U8",10,11,12,255]'
}

@test "pixels: alpha is dropped, kept or blended" {
    same "$(pixels clear.mov)" "200 100 0"
    same "$(pixels clear.mov --color keep)" "200 100 0 51"
    same "$(pixels clear.mov --background 0,100,255)" "40 100 204"
}

@test "pixels: a turned video comes upright, unless --no-orient" {
    same "$(pixels turned.mov)" \
        "$(ff -i "$BATS_FILE_TMPDIR/turned.mov" -frames:v 1 -f rawvideo -pix_fmt rgb24 - | bytes)"
    same "$(size turned.mov)" 2x4
    same "$(pixels turned.mov --no-orient)" "$(pixels grid.mov)"
}

@test "pixels: --square-pixels corrects the width" {
    same "$(size wide.mov) $(size wide.mov --square-pixels)" "4x2 8x2"
}

@test "pixels: the last way of giving a size wins" {
    same "$(size grid.mov --width 7)" 7x3
    same "$(size grid.mov --short 9 --height 5 --width 3)" 3x5
    same "$(size grid.mov --width 3 --short 6)" 12x6
    same "$(size grid.mov --short 6 --long 6)" 6x3
}

@test "pixels: sizes for vision-language models" {
    same "$(size rgb24.nut --multiple 28)" 112x56
    same "$(size rgb24.nut --multiple 14 --max-pixels '8*14*14')" 42x28
    same "$(size grid.mov --multiple 4 --min-pixels 100)" 16x8
}

@test "pixels: each --filter has its own weights" {
    same "$(reds --width 2 --height 2)" '[[7,23],[47,63]]'
    same "$(reds --width 2 --height 2 --filter nearest)" '[[10,30],[50,70]]'
    same "$(reds --width 2 --height 2 --filter cv-linear)" '[[5,25],[45,65]]'
    same "$(for filter in bilinear bicubic lanczos cv-cubic; do
        first rgb24.nut --width 30 --filter $filter | cksum
    done | sort -u | wc -l)" 4
}

@test "pixels: --crop and --pad centre, rounding down" {
    same "$(reds --crop 1)" '[[10]]'
    same "$(reds --pad 3 --background 9,8,7)" '[[0,10,20,30],[40,50,60,70],[9,9,9,9]]'
    same "$(reds --pad 7x1 --crop 6x1)" '[[0,0,10,20,30,0]]'
    fails 1 'a crop of 3x3 does not fit a picture of 4x2' first grid.mov --crop 3
}

@test "pixels: a random crop and flip are those that the record states" {
    # shellcheck disable=SC2016 # the variables are jq's
    for seed in 1 2 3 4; do
        first grid.mov --seed $seed --random-crop 2x1 --random-flip | query '.tensors
            | .["video:crop"].value as [$x, $y] | .["video:flip"].value as $flip
            | (.video.value[0][0] | map(.[0])) == ([$flip, 1 - $flip] | map(10 * (4 * $y + $x + .)))'
    done >verdicts
    same "$(xargs <verdicts)" "true true true true"
    same "$(reds --flip)" '[[30,20,10,0],[70,60,50,40]]'
}

@test "pixels: the frames of a chunk share one draw" {
    vread --chunk all --random-resized-crop 5x3 --random-flip "$BATS_FILE_TMPDIR/grid.mov" >chunk
    same "$(query '.tensors.video | [.shape, .value[0] == .value[1]]' <chunk)" '[[2,3,5,3],true]'
}

@test "pixels: --dtype, --scale, --mean and --std" {
    same "$(second_pixel --dtype u16)" '["U16",2570,2827,3084]'
    same "$(second_pixel --dtype f16)" '["F16",0.039,0.043,0.047]'
    same "$(second_pixel --dtype bf16 --scale 255)" '["BF16",10,11,12]'
    same "$(second_pixel --scale 255 --mean 1,3,5 --std 2)" '["F32",4.5,4,3.5]'
}

@test "pixels: --mean-file holds one output picture" {
    npy '|u1' '2, 4' '\x01\x02\x03\x04\x05\x06\x07\x08' >mean.npy
    same "$(reds --color gray --scale 255 --mean-file mean.npy)" '[[0,9,18,27],[36,45,54,63]]'
    fails 1 'holds \[2,4\], but an output picture is \[2,4,3\]' first grid.mov --mean-file mean.npy
    fails 2 'absent.npy: No such file' first grid.mov --mean-file absent.npy
}

@test "pixels: --layout orders the axes and says so" {
    laid() {
        vread --chunk all --crop 2x1 --layout "$1" "$BATS_FILE_TMPDIR/grid.mov" |
            query '[.meta["video:layout"], .tensors.video.shape, (.tensors.video.value | flatten[:6])]'
    }
    same "$(laid hwc)" '["thwc",[2,1,2,3],[10,11,12,20,21,22]]'
    same "$(laid chw)" '["tchw",[2,3,1,2],[10,20,11,21,12,22]]'
    same "$(laid cthw)" '["cthw",[3,2,1,2],[10,20,10,20,11,21]]'
}

@test "pixels: a preset is its options, and later ones override it" {
    imagenet=(--layout chw --mean '0.485,0.456,0.406' --std '0.229,0.224,0.225')
    first rgb24.nut --short 256 --crop 224 "${imagenet[@]}" >spelled
    first rgb24.nut --preset imagenet-eval | cmp - spelled
    first rgb24.nut --seed 1 --random-resized-crop 224 --random-flip "${imagenet[@]}" >spelled
    first rgb24.nut --seed 1 --preset imagenet-train | cmp - spelled
    same "$(first grid.mov --preset imagenet-eval --crop 8 --dtype u8 | query '.tensors.video | [.dtype, .shape]')" \
        '["U8",[1,3,8,8]]'
}

@test "pixels: --fast leaves a lossless video alone" {
    same "$(pixels grid.mov --fast)" "$(pixels grid.mov)"
}

@test "pixels: the portable kernels give the same bytes" {
    for options in '--flip' '--short 40 --filter lanczos --dtype f16' '--long 150 --layout chw --std 0.3'; do
        read -ra words <<<"$options"
        vread "${words[@]}" "$BATS_FILE_TMPDIR"/*.nut >best
        DECANT_KERNELS=portable vread "${words[@]}" "$BATS_FILE_TMPDIR"/*.nut | cmp - best
    done
}

@test "pixels: values that make no sense are misuse" {
    fails 2 'need a float --dtype' vread --mean 0.5 --dtype u8 a
    fails 2 'has 2 values, but the output has 3' vread --mean 1,2 a
    fails 2 'other than 0' vread --std 0 a
    fails 2 'N or WxH' vread --crop 3x a
    fails 2 'R,G,B' vread --background 1,2,256 a
    fails 2 'more than --max-pixels' vread --min-pixels 9 --max-pixels 8 a
    fails 2 'expected bilinear' vread --filter area a
}
