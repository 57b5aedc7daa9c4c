#!/usr/bin/env bats
# imgcodec on the rarer kinds of picture, and ICC profiles.

load common
load records
load pictures

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/tools/pictures.py"
    ff -f lavfi -i 'gradients=s=96x64:c0=0xc04020:c1=0x2060d0:x0=0:y0=0:x1=95:y1=63,format=rgb24' -frames 1 smooth.ppm
    ff -f lavfi -i testsrc2=s=96x64,format=rgb24,noise=alls=30,format=rgb24 -frames 1 busy.ppm
    ff -i smooth.ppm smooth.png -pix_fmt rgb48be deep.png -vf format=rgba,colorchannelmixer=aa=0.4 veiled.png
    cjpeg -quality 100 -icc swapped.icc smooth.ppm >swapped.jpg
    cjpeg busy.ppm >busy.jpg
    cjpeg -progressive busy.ppm >progressive.jpg
    local file
    for file in smooth.png deep.png veiled.png swapped.jpg busy.jpg; do
        heif-enc -q 90 -p preset=ultrafast -o "${file%.*}.heic" $file &>/dev/null
    done
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
}

# as_wanted FOLDER OPTION...: each picture in it gives the bytes beside it.
as_wanted() {
    local want
    for want in "$1"/*.want; do
        echo "$want"
        raw "${@:2}" "${want%.want}" | cmp - "$want"
    done
}

# near LEVELS ACTUAL EXPECTED: two lists of numbers are as long, and nowhere further apart.
near() {
    paste <(tr ' ' '\n' <<<"$2") <(tr ' ' '\n' <<<"$3") |
        awk -v most="$1" 'NF != 2 || ($1 - $2) ^ 2 > most ^ 2 { print "number " NR ": " $0; exit 1 }'
}

# traits FILE...
traits() {
    imgcodec check "$@" | jq -c .traits | xargs
}

@test "HEIC: colour, alpha and ten bits come out as they went in" {
    near 6 "$(samples smooth.heic)" "$(samples smooth.png)"
    near 6 "$(samples - <deep.heic)" "$(samples smooth.png)"
    near 6 "$(samples --color keep veiled.heic)" "$(samples --color keep veiled.png)"
    same "$(imgcodec info {smooth,deep,veiled}.heic | tail -n +2 | cut -f2- | xargs)" \
        'heif 96 64 3 8 heif 96 64 3 10 heif 96 64 4 8'
}

@test "HEIC: it is turned once, audits say so, and --no-orient turns it back" {
    cp -L smooth.heic turned.heic
    overwrite turned.heic "$(grep -abo pixi turned.heic | cut -d: -f1)" 'irot\3'
    ff -i smooth.png -vf transpose=clock turned.png
    near 6 "$(samples turned.heic)" "$(samples turned.png)"
    near 6 "$(samples --no-orient turned.heic)" "$(samples smooth.png)"
    same "$(traits turned.heic smooth.heic)" '[rotated] []'
}

@test "HEIC: a cut or wiped one is damaged" {
    head -c -100 busy.heic >cut.heic
    fails 1 'cut.heic: .*cut' imgcodec decode cut.heic
    cp -L busy.heic wiped.heic
    blank wiped.heic 1500 300
    fails 1 'wiped.heic: damaged near byte 1500' imgcodec decode wiped.heic
    same "$(imgcodec decode --salvage wiped.heic | shapes)" '[64,96,3]'
    fails 1 'over the limit.*--limit-pixels' imgcodec decode --limit-pixels 6000 busy.heic
}

@test "HEIC: a missing plugin is named, and is not taken for damage" {
    mkdir none
    export LIBHEIF_PLUGIN_PATH=$PWD/none
    ! heif-convert smooth.heic out.png || skip 'this libheif has its decoder built in'
    fails 1 'install libheif-plugin-libde265' imgcodec decode smooth.heic
}

@test "folders and shards take heic, heif and hdr" {
    mkdir set
    cp -L smooth.heic set/a.heic
    cp -L smooth.heic set/a.HEIF
    cp floats/flat.hdr set/a.hdr
    same "$(imgcodec decode --dtype f32 set | keys)" 'set/a.HEIF set/a.hdr set/a.heic'
    same "$(traits set)" '[] [] []'
    tar -cf a.tar -C set a.heic a.HEIF a.hdr
    same "$(shardcat --dtype f32 a.tar | query '[.meta["heic:kind", "heif:kind", "hdr:kind"]] | unique')" '["image"]'
}

@test "Radiance in each coding and direction, and EXR of one channel by any name, keep their values" {
    as_wanted floats --color keep --dtype f32
    fails 1 'integers is not supported' imgcodec decode integers.exr
}

@test "Radiance: a cut or wiped one is damaged, and its first rows are salvaged" {
    head -c -1 floats/runs.hdr >cut.hdr
    fails 1 'cut.hdr: the file is cut' imgcodec decode --dtype f32 cut.hdr
    cmp -n $((10 * 19 * 12)) <(raw --salvage --dtype f32 cut.hdr) floats/runs.hdr.want
    cp floats/runs.hdr wiped.hdr
    blank wiped.hdr 200 30
    fails 1 'wiped.hdr: .*broken at byte' imgcodec decode --dtype f32 wiped.hdr
}

@test "JPEG: lossless and 12-bit ones are exact, upright, and damaged when cut" {
    as_wanted rare --color keep --dtype u16
    with_exif rare/12-3.jpg 6 >a.jpg
    same "$(imgcodec decode a.jpg | shapes)" '[19,11,3]'
    same "$(imgcodec info a.jpg | tail -1 | cut -f2-)" $'jpeg\t11\t19\t3\t12'
    head -c -40 a.jpg >cut.jpg
    fails 1 'cut.jpg: the file is cut' imgcodec decode cut.jpg
}

# markers JPEG CODE: where they are.
markers() {
    LC_ALL=C grep -aboP "\\xff\\x$2" "$1" | cut -d: -f1
}

# insert FILE OFFSET BYTES
insert() {
    head -c "$2" "$1" && printf %b "$3" && tail -c +$(($2 + 1)) "$1"
}

@test "JPEG: one byte repeated after a scan, and any between segments, are not damage" {
    local file count
    for file in busy.jpg progressive.jpg; do
        for count in 1 2 3 5 9 40; do
            insert $file $(($(stat -Lc %s $file) - 2)) "$(printf 'U%.0s' $(seq $count))" >"padded-$count.jpg"
        done
        insert $file "$(markers $file da | tail -1)" 'stray bytes' >padded-between.jpg
        raw padded-* | cmp - <(raw $file $file $file $file $file $file $file)
    done
}

@test "JPEG: other bytes after a scan are damage, and so is a scan that has lost its marker" {
    local count
    for count in {9..14}; do
        insert busy.jpg $(($(stat -Lc %s busy.jpg) - 2)) "$(head -c "$count" <<<abcdefghijklmn)" >a.jpg
        fails 1 'Corrupt JPEG data' imgcodec decode a.jpg
    done
    cp -L progressive.jpg a.jpg
    overwrite a.jpg "$(markers a.jpg da | tail -1)" 'xx'
    fails 1 'lost its marker' imgcodec decode a.jpg
}

@test "PNG: an orientation in XMP or in Exif text is applied, where Exif's own chunk has none" {
    as_wanted turned
}

@test "DDS: channels are in their places, and floats are refused" {
    as_wanted textures --color rgba
    fails 1 'half.dds: .*not supported' imgcodec decode half.dds
}

@test "TIFF: 10, 12 and 14 bits are scaled to the type's range, but not in a mask" {
    as_wanted deep --color keep --dtype f32
    tar -chf a.tar classes.tif
    same "$(shardcat --as tif=mask a.tar | query '.tensors.tif.value | flatten')" '[0,1,2000,4095]'
}

@test "TIFF: 16-bit CMYK and Lab become RGB" {
    local file
    as_wanted inks --color rgba --dtype u16
    for file in lab/*; do
        near 1 "$(samples "$file")" '255 255 255 0 0 0 128 128 128 150 100 200'
    done
}

@test "TIFF: signed, half-float and wide samples keep their values, and ask for --dtype f32" {
    as_wanted wide --color keep --dtype f32
    fails 1 'decode it with --dtype f32' imgcodec decode wide/2-16-strips.tif
    fails 1 '5 bands; decode it with --color keep' imgcodec decode wide/3-16-strips.tif
    imgcodec check wide bands
}

@test "TIFF: any number of bands are kept, and none is taken for alpha" {
    as_wanted bands --color keep --dtype u16
    same "$(samples --color keep --width 1 --height 1 unnamed.tif)" '100 0 0 100'
    fails 1 '13 bands; decode it with --color keep' imgcodec decode bands/13-strips.tif
}

@test "TIFF: many bands are each resized, padded, normalised and laid out as a gray picture is" {
    local options=(--color keep --width 9 --pad 12 --flip --mean 0.5 --std 2)
    /usr/bin/python3 -c 'import sys, numpy
bands = numpy.fromfile("bands/13-strips.tif.want", "<u2").reshape(11, 19, 13).astype(">u2")
for n in range(13):
    open(f"band-{n:02}.pgm", "wb").write(b"P5 19 11 65535\n" + bands[..., n].tobytes())
numpy.save("mean.npy", numpy.arange(12 * 12 * 13.0).reshape(12, 12, 13))'
    raw "${options[@]}" --layout chw bands/13-strips.tif | cmp - <(raw "${options[@]}" band-*)
    same "$(imgcodec decode --color keep --width 1 --pad 12 --mean-file mean.npy bands/13-strips.tif |
        tensorcat --select image --to raw | od -An -tf4 -j $((4 * 12)) -N 8 | xargs)" '-12 -13'
    same "$(imgcodec decode --color keep --width 1 --pad 3 --mean "$(seq -s, 13)" --std 0.5 bands/13-tiles.tif |
        query '.tensors.image.value[0][0] | [first, last]')" '[-2,-26]'
    tar -cf a.tar -C bands 13-strips.tif
    run -1 shardcat pack --color keep --width 9 -o b.tar a.tar
    [[ $output == *'holds 13 channels'* ]]
}

@test "--srgb converts by the profile of each format, and leaves alpha" {
    local want file
    for want in profiled/*.want; do
        near 1 "$(samples --srgb --color rgba "${want%.want}")" "$(bytes <"$want")"
    done
    cjpeg -quality 100 -icc long.icc smooth.ppm >long.jpg
    ff -i smooth.ppm -lossless 1 -pix_fmt bgra plain.webp
    {
        printf RIFF && little_endian 4 $(($(cat -- plain.webp swapped.icc | wc -c) + 18))
        printf WEBPVP8X && little_endian 4 10 32 && little_endian 3 95 63
        printf ICCP && little_endian 4 "$(wc -c <swapped.icc)" && cat swapped.icc && tail -c +13 plain.webp
    } >swapped.webp
    heif-enc --avif -p speed=9 -o swapped.avif swapped.jpg &>/dev/null
    for file in swapped.{jpg,heic,avif,webp} long.jpg; do
        near 1 "$(samples --srgb "$file")" "$(samples --color bgr "$file")"
        same "$(traits "$file")" '[icc]'
    done
}

@test "--srgb goes with crops, --fast and gray" {
    local options=(--fast --short 16 --random-crop 9 --seed 3)
    near 1 "$(samples --srgb "${options[@]}" swapped.jpg)" "$(samples --color bgr "${options[@]}" swapped.jpg)"
    near 1 "$(samples --srgb --color gray swapped.jpg)" \
        "$(imgcodec decode --srgb swapped.jpg | imgcodec transform --color gray | tensorcat --select image --to raw | bytes)"
}

@test "--srgb converts gray and inks, and spares masks" {
    near 1 "$(samples --srgb --color keep gray.png)" '0 9 128 8 255 7'
    near 1 "$(samples --srgb --color keep gray-as-rgb.png)" '0 9 55 8 255 7'
    near 2 "$(samples --srgb press.tif)" '255 255 255 128 128 128'
    tar -chf a.tar mask.png
    same "$(shardcat --srgb --as png=mask a.tar | query '.tensors.png.value | flatten')" '[0,55,255]'
}

@test "--srgb leaves sRGB alone and reports a bad profile, which is no damage without it" {
    raw --srgb srgb.png smooth.png cut-profile.png --salvage | cmp - <(raw srgb.png smooth.png cut-profile.png)
    fails 1 'cut-profile.png: its ICC profile is broken' imgcodec decode --srgb cut-profile.png
    fails 1 'other-profile.png: its ICC profile is not for RGB' imgcodec decode --srgb other-profile.png
    same "$(traits srgb.png cut-profile.png press.tif gray.png)" '[] [] [cmyk,icc] [icc]'
}
