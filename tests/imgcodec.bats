#!/usr/bin/env bats
# imgcodec encode, transform and sheet, and misuse.

load common
load records
load pictures

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc2=s=48x32:r=4:d=1,format=rgb24 -c:v png film.mov
    ff -i film.mov -frames 1 a.ppm -frames 1 -vf vflip b.ppm
    printf 'P6 1 1 255\n\xff\0\0' >red.ppm
    printf 'P6 1 1 255\n\0\0\xff' >blue.ppm
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/*.* .
}

# colours PICTURE: how many pixels are pure red and pure blue, in the order that they first come.
colours() {
    raw "$1" | od -An -v -tx1 -w3 | awk '
        { name = $0 == " ff 00 00" ? "red" : $0 == " 00 00 ff" ? "blue" : "" }
        name && !count[name]++ { order[++n] = name }
        END { for (i = 1; i <= n; i++) print order[i], count[order[i]] }' | xargs
}

@test "encode: JPEG is cjpeg's, byte for byte" {
    imgcodec decode a.ppm | imgcodec encode --format jpeg | cmp - <(cjpeg a.ppm)
    imgcodec decode a.ppm | imgcodec encode --quality 5 -o low.jpg
    cmp low.jpg <(cjpeg -baseline -quality 5 a.ppm)
}

@test "encode: PNG holds the same picture from any layout, order or type" {
    local options
    imgcodec decode a.ppm | imgcodec encode -o plain.png
    ff -i plain.png -f rawvideo - | cmp - <(raw a.ppm)
    for options in '--layout chw' '--color bgr' '--dtype f32' '--dtype f16 --color bgr --layout chw'; do
        # shellcheck disable=SC2086
        imgcodec decode $options a.ppm | imgcodec encode --format png | cmp - plain.png
    done
}

@test "encode: PNG keeps gray, alpha and 16 bits" {
    npy '<u2' '1, 2' '\x34\x12\x01\xff' | imgcodec encode -o deep.png
    same "$(samples --color keep --dtype u16 deep.png)" '52 18 1 255'
    npy '|u1' '1, 1, 4' '\1\2\3\4' | imgcodec encode -o clear.png
    same "$(samples --color keep clear.png)" '1 2 3 4'
}

@test "encode: --compression changes the size and not the pixels" {
    imgcodec decode a.ppm | imgcodec encode --compression 0 -o loose.png
    imgcodec decode a.ppm | imgcodec encode --compression 9 -o tight.png
    (($(wc -c <loose.png) > 48 * 32 * 3 && $(wc -c <tight.png) < 48 * 32 * 2))
    cmp <(raw loose.png) <(raw tight.png)
}

@test "encode: a user's array is read in --input-layout" {
    npy '|u1' '3, 1, 3' '\1\2\3\4\5\6\7\x08\x09' >own.npy
    same "$(imgcodec encode --format png own.npy | samples -)" '1 2 3 4 5 6 7 8 9'
    same "$(imgcodec encode --format png --input-layout chw own.npy | samples -)" '1 4 7 2 5 8 3 6 9'
}

@test "encode: every frame of a batch of clips gets a file, in order" {
    clipsample --clips 2 --frames 2 --layout cthw film.mov film.mov | tensorcat --batch 2 |
        imgcodec encode -o 'out/{n:02}.png'
    same "$(cd out && echo *)" "$(echo 0{0..7}.png)"
    raw out | cmp - <(vread film.mov film.mov | tensorcat --select video --to raw)
}

@test "encode: the members of a batch are named by their own keys" {
    imgcodec decode a.ppm b.ppm | tensorcat --batch 2 | imgcodec encode -o 'out/{stem}.png'
    raw out/b.png out/a.png | cmp - <(raw b.ppm a.ppm)
}

@test "encode: no key leads outside the folder, and no picture replaces another" {
    mkdir deep
    cd deep
    imgcodec decode ../a.ppm | imgcodec encode -o 'out/{key}.png' || true
    same "$(find .. -name '*.png' ! -path '../deep/out/*')" ''
    cp ../b.ppm a.ppm
    imgcodec decode ../a.ppm a.ppm >two
    fails 1 'a.png' imgcodec encode -o '{stem}.png' two
    raw a.png | cmp - <(raw ../a.ppm)
    fails 1 'can hold only one' imgcodec encode -o one.png two
}

@test "encode: what cannot be a picture is refused, and the rest go on" {
    imgcodec decode --color rgba a.ppm >alpha
    imgcodec decode --mean 0.5 --std 0.2 a.ppm >normalised
    npy '|u1' '1, 1, 5' 12345 >five.npy
    npy '<i4' '1, 1' 1234 >ints.npy
    record text >none
    fails 1 'JPEG holds 1 or 3 channels' imgcodec encode --format jpeg alpha
    fails 1 'its floats run from -2.5' imgcodec encode --format png normalised
    fails 1 '5 channels.*--input-layout' imgcodec encode --format png five.npy
    fails 1 'its type is I32' imgcodec encode --format png ints.npy
    fails 1 'holds no picture' imgcodec encode --format png none
    imgcodec decode b.ppm | cat alpha - >mixed
    run -1 imgcodec encode -o '{stem}.jpg' mixed
    same "$(echo ./*.jpg)" ./b.jpg
}

@test "transform: without options it changes nothing" {
    imgcodec decode --color bgr --layout chw --dtype f16 a.ppm >pictures
    vread --chunk 3 --layout cthw film.mov >frames
    same "$(imgcodec transform pictures frames | tensorcat --json | jq -Sc .)" "$(tensorcat --json pictures frames | jq -Sc .)"
    imgcodec transform pictures | tensorcat --to raw | cmp - <(tensorcat --to raw pictures)
}

@test "transform: it equals the same options on decode" {
    local options
    imgcodec decode a.ppm b.ppm >plain
    for options in '--short 20 --filter lanczos' '--color gray --pad 50 --flip' '--preset imagenet-train --seed 3' \
        '--color bgr --dtype u16 --random-crop 9 --seed 1'; do
        # shellcheck disable=SC2086
        imgcodec transform $options plain | tensorcat --select image --to raw | cmp - <(raw $options a.ppm b.ppm)
    done
}

@test "transform: colour, type and layout stay unless they are asked for" {
    imgcodec decode --color bgr --layout chw --dtype u16 a.ppm >odd
    imgcodec transform --crop 8 odd | tensorcat --select image --to raw |
        cmp - <(raw --color bgr --layout chw --dtype u16 --crop 8 a.ppm)
    imgcodec transform --color rgb --layout hwc --dtype u8 odd | tensorcat --to raw | cmp - <(raw a.ppm)
}

@test "transform: each member of a batch draws by its own key" {
    imgcodec decode a.ppm b.ppm | tensorcat --batch 2 | imgcodec transform --random-crop 8 --seed 2 >both
    same "$(shapes image:crop <both)" '[2,4]'
    tensorcat --select image --to raw both | cmp - <(raw --random-crop 8 --seed 2 a.ppm b.ppm)
}

@test "transform: a clip has one draw, and keeps its times" {
    clipsample --frames 3 film.mov | imgcodec transform --random-crop 8 --random-flip --seed 4 --layout cthw >clip
    same "$(shapes video <clip)" '[1,3,3,8,8]'
    same "$(query '.tensors["video:index"].value' <clip)" '[[0,2,3]]'
    tensorcat --select video --to raw clip | cmp - <(
        clipsample --frames 3 --random-crop 8 --random-flip --seed 4 --layout cthw film.mov |
            tensorcat --select video --to raw
    )
}

@test "transform: a 2-D array stays one" {
    npy '|u1' '2, 2' '\1\2\3\4' | imgcodec transform --flip >flipped
    same "$(query '[.tensors[] | select(.dtype == "U8").value]' <flipped)" '[[[2,1],[4,3]]]'
}

@test "transform: a crop that does not fit costs only its record" {
    imgcodec decode red.ppm a.ppm >two
    run -1 imgcodec transform --crop 8 two -o out
    [[ $output == *red.ppm* ]]
    same "$(keys <out)" a.ppm
}

@test "sheet: pictures come in reading order and keep their shape" {
    printf 'P6 2 1 255\n\0\0\xff\0\0\xff' >wide.ppm
    imgcodec sheet --cell 32 --columns 1 -o sheet.png wide.ppm red.ppm
    same "$(colours sheet.png)" 'blue 512 red 1024'
}

@test "sheet: a stream gives the same sheet as its files, for every -j" {
    imgcodec sheet --cell 64 -j1 -o files.png red.ppm blue.ppm a.ppm
    imgcodec decode --layout chw --color bgr red.ppm blue.ppm a.ppm | imgcodec sheet --cell 64 -j4 | cmp - files.png
}

@test "sheet: pictures are labelled by key, and frames by time" {
    cp red.ppm other.ppm
    run -1 cmp <(imgcodec sheet red.ppm) <(imgcodec sheet other.ppm)
    y4m 2 >two.y4m
    sed s/F10:1/F20:1/ two.y4m >quick.y4m
    vread - <two.y4m | imgcodec sheet -o slow.png
    vread - <quick.y4m | imgcodec sheet -o quick.png
    run -1 cmp slow.png quick.png
}

@test "sheet: normalised floats are stretched to be seen" {
    imgcodec decode --mean 0.5 --std 0.1 red.ppm | imgcodec sheet --cell 16 -o sheet.png
    same "$(colours sheet.png)" 'red 256'
}

@test "sheet: a bad picture is reported, and the rest are drawn" {
    head -c 100 a.ppm >cut.ppm
    run -1 imgcodec sheet --cell 16 -o sheet.png cut.ppm blue.ppm
    [[ $output == *cut.ppm* ]]
    same "$(colours sheet.png)" 'blue 256'
}

@test "imgcodec: misuse exits 2, and says what was expected" {
    fails 2 'expected a command' imgcodec paint
    fails 2 'expected --format jpeg or png' imgcodec encode a.ppm
    fails 2 'ends in .jpg or .png' imgcodec encode -o a.gif a.ppm
    fails 2 'disagrees' imgcodec encode --format png -o a.jpg a.ppm
    fails 2 'from 1 to 100' imgcodec encode --quality 0 -o a.jpg a.ppm
    fails 2 'from 0 to 9' imgcodec encode --compression 10 -o a.png a.ppm
    fails 2 'quality applies to JPEG' imgcodec encode --quality 90 -o a.png a.ppm
    fails 2 'from 16 to 8192' imgcodec sheet --cell 1 a.ppm
    fails 2 'dtype' imgcodec decode --dtype u8 --mean 0.5 a.ppm
    fails 2 'crop' imgcodec info --crop 8 a.ppm
}
