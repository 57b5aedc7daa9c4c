#!/usr/bin/env bats
# Augmentation, presets and erasing, from the shell. tests/unit/augment.c has the kernels and the policies.

load common
load records
load pictures

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc2,scale=97:61,format=yuv444p,noise=alls=30,eq=contrast=0.7 -frames:v 1 -pix_fmt rgb24 scene.png
    ff -f lavfi -i testsrc2=s=64x48:r=5:d=1 -pix_fmt yuv420p clip.mp4
    printf 'P5 3 2 255 \1\2\3\4\5\6' >0.pgm
    printf 'P5 3 2 65535 \1\0\2\0\3\0\4\0\5\0\6\0' >0.deep.pgm
    printf 'P4 3 2 \x40\xa0' >0.bits.pbm
    cp 0.pgm 0.seg.pgm
    tar -cf masks.tar 0.*
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/* .
}

# near_pillow MEASURE LEVELS EXPRESSION OPTION...: decant's scene.png against Pillow's expression of `p`.
near_pillow() {
    raw "${@:4}" scene.png | /usr/bin/python3 -c "
import sys, numpy as np
from PIL import Image as I, ImageEnhance as E, ImageFilter as F, ImageOps as O
p = I.open('scene.png')
error = abs(np.frombuffer(sys.stdin.buffer.read(), np.uint8) - np.array($3, int).ravel()).$1()
assert error <= $2, error"
}

@test "tones are Pillow's" {
    near_pillow max 0 'E.Sharpness(E.Color(E.Contrast(E.Brightness(p).enhance(1.2)).enhance(0.6)).enhance(1.7)).enhance(2)' \
        --augment 'brightness=1.2 contrast=0.6 saturation=1.7 sharpness=2'
    near_pillow max 0 'O.posterize(O.solarize(O.invert(O.autocontrast(p)), 200), 5)' \
        --augment 'autocontrast invert solarize=200 posterize=5'
    near_pillow max 0 'O.flip(O.equalize(p).convert("L").convert("RGB"))' --augment 'equalize gray vflip'
}

@test "blur and geometry are Pillow's in the mean, and a bicubic resize is within a level" {
    near_pillow mean 0.4 'p.filter(F.GaussianBlur(1.6))' --augment blur=1.6
    near_pillow mean 0.4 'p.filter(F.GaussianBlur(70))' --augment blur=70
    near_pillow mean 0.1 'p.rotate(33, I.BICUBIC, fillcolor=(9, 99, 199))' --filter bicubic --fill 9,99,199 --augment rotate=33
    near_pillow mean 0.1 'p.transform(p.size, I.AFFINE, (1, 0, 0, -0.3, 1, 0), I.BILINEAR)' --augment shear-y=-0.3
    near_pillow max 1 'p.resize((131, 70), I.BICUBIC)' --filter bicubic --width 131 --height 70
}

@test "a third of a turn of hue takes red to green, in BGR too" {
    printf 'P6 2 1 255 \xc8\x0a\x0a\x07\x07\x07' >red.ppm
    same "$(samples --augment hue=1/3 red.ppm)" "10 200 10 7 7 7"
    same "$(samples --augment hue=-1/3 --color bgr red.ppm)" "200 10 10 7 7 7"
    same "$(samples --augment solarize-add=100 --color rgba red.ppm)" "200 110 110 255 107 107 107 255"
}

@test "the metadata replays the pixels, and the operations move no other draw" {
    options=(--seed 4 --random-resized-crop 32 --random-flip --random-erase 1 --erase-fill noise scene.png)
    imgcodec decode --augment 'jitter=1,1,1,0.3 trivial blur=0:2' "${options[@]}" >drawn
    listed=$(query '.meta["image:augment"]' <drawn)
    [[ $listed == *hue=*blur=* ]]
    imgcodec decode --augment "$listed" "${options[@]}" | cmp - drawn
}

@test "threads, kernels and transform change no byte" {
    options=(--seed 1 --preset deit --random-resized-crop 40 --augment 'jitter=1,1,1,0.3 blur=0:2 rotate=0:90' --affine)
    vread -j 3 "${options[@]}" clip.mp4 | cmp - <(DECANT_KERNELS=portable vread -j 1 "${options[@]}" clip.mp4)
    imgcodec decode scene.png | imgcodec transform "${options[@]}" | tensorcat --select image --to raw |
        cmp - <(raw "${options[@]}" scene.png)
}

@test "masks of any depth follow the geometry, with their own fill" {
    shardcat --as seg.pgm=mask --as deep.pgm=mask --as bits.pbm=mask --color gray --mask-fill 200 --pad 4x2 \
        --fill 9,9,9 --augment 'translate-x=-1 invert vflip' masks.tar >moved
    same "$(query '.tensors | [.pgm, .["seg.pgm", "deep.pgm", "bits.pbm"]][].value | flatten' <moved)" \
        "[246,251,250,249,246,254,253,252]
[200,4,5,6,200,1,2,3]
[200,1024,1280,1536,200,256,512,768]
[200,0,1,0,200,1,0,1]"
    same "$(shardcat --select deep.pgm --as deep.pgm=mask --mask-fill 300 --pad 4x2 masks.tar |
        query '.tensors["deep.pgm"].value[0]')" "[256,512,768,300]"
    fails 1 'does not fit a mask of 8 bits' shardcat --as seg.pgm=mask --mask-fill 300 masks.tar
}

@test "pack stores what was augmented" {
    shardcat pack --color gray --as seg.pgm=mask --augment 'vflip invert' -o new.tar masks.tar >/dev/null
    same "$(shardcat --color gray new.tar | query '.tensors["pgm.png", "seg.pgm.png"].value | flatten')" \
        $'[251,250,249,254,253,252]\n[4,5,6,1,2,3]'
}

@test "vwrite and pack encode video that was augmented, with one draw for all its frames" {
    options=(--seed 1 --augment 'hue=0.2:0.4 rotate=20:40' --random-erase 1)
    vwrite --codec ffv1 "${options[@]}" -o new.mkv clip.mp4
    vread --chunk all new.mkv | tensorcat --select video --to raw |
        cmp - <(vread --chunk all "${options[@]}" clip.mp4 | tensorcat --select video --to raw)
    vwrite --augment solarize=0 --crop 2 -o light.mp4 clip.mp4
    shardcat pack --to mp4 --augment 'brightness=0 invert' -o new.tar light.mp4 >/dev/null
    same "$(shardcat new.tar | query '.tensors.mp4.value | flatten | unique')" "[255]"
}

@test "the affine map has every step, and transform keeps it true" {
    same "$(imgcodec decode --affine --width 6 --pad 8x4 --flip --augment translate-y=1 0.pgm |
        imgcodec transform --crop 4 | query '.tensors["image:affine"].value | flatten')" "[-2,0,5,0,2,-1]"
}

@test "the erased box is zeros, after the values" {
    imgcodec decode --seed 1 --mean -1 --color gray --width 8 --height 8 --random-erase 1 0.pgm >erased
    same "$(query '.tensors | (.image.value | flatten | map(select(. == 0)) | length) ==
        (.["image:erase"].value | .[2] * .[3]) and .["image:erase"].value[2] > 0' <erased)" true
}

@test "sizes: a drawn short side, a longest side and a cover" {
    same "$(imgcodec decode --seed 1 --short 4:6 --copies 40 0.pgm | query '.tensors.image.shape' | sort -u | xargs)" \
        "[4,6,3] [5,7,3] [6,9,3]"
    same "$(imgcodec decode --short 60 --max-long 70 scene.png | shapes)" "[44,70,3]"
    same "$(imgcodec decode --cover 30x60 0.pgm | shapes)" "[60,90,3]"
    same "$(imgcodec decode --random-resized-crop 4 --crop-area 1:1 --crop-ratio 1:1 scene.png |
        query '.tensors["image:crop"].value')" "[18,0,61,61]"
}

@test "each preset is the options that it prints" {
    imgcodec decode --preset help >presets
    same "$(wc -l <presets)" 8
    while read -r name options; do
        imgcodec decode --seed 1 --preset "$name" scene.png >wanted
        xargs imgcodec decode --seed 1 scene.png <<<"$options" | cmp - wanted
    done <presets
}

@test "what cannot be augmented is said" {
    fails 2 'solarise=3: expected brightness, ' imgcodec decode --augment 'gray solarise=3' scene.png
    fails 2 'from -0.5 to 0.5' imgcodec decode --augment hue=0.2:0.1 scene.png
    fails 2 'probability' imgcodec decode --augment gray@2 scene.png
    fails 2 'at most 64 operations' imgcodec decode --augment rand-n40 --view a --augment rand-n40 scene.png
    imgcodec decode --mean 5 scene.png >normalised
    fails 1 'pixels run from 0 to 1' imgcodec transform --augment invert normalised
    for option in --fill=1,2,3 --mask-fill=1 --erase-fill=noise --crop-area=0.5:1 --max-long=9; do
        imgcodec decode --augment gray "$option" scene.png 2>&1 >/dev/null | grep -e "${option%=*} had no effect"
    done
}
