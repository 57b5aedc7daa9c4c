#!/usr/bin/env bats
# imgcodec decode and info: each format, damage and limits.

load common
load records
load pictures

# One busy picture of 90x54, in each format. Those in exact/ hold its very pixels.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir exact
    ff -f lavfi -i testsrc2=s=90x54,format=rgb24,noise=alls=30,format=rgb24 -frames 1 busy.ppm
    ff -i busy.ppm exact/a.png exact/a.bmp exact/a.tif exact/a.ppm exact/a.pam exact/a.qoi exact/a.pcx exact/a.sgi \
        exact/a.ras exact/a.tga exact/a.dpx exact/a.ico -f apng exact/a.apng -pix_fmt bgra -lossless 1 exact/a.webp \
        -pred dwt53 exact/a.jp2 -pix_fmt gbrp -crf 0 -cpu-used 8 exact/a.avif -format half busy.exr \
        -pix_fmt pal8 busy.gif -pix_fmt monob mono.pcx -f rawvideo busy.rgb
    cjpeg busy.ppm >busy.jpg
    cjpeg -progressive busy.ppm >progressive.jpg
    cjpeg -restart 2B busy.ppm >restarts.jpg
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
}

# by_djpeg JPEG [OPTION...]: its pixels, less the three lines of header.
by_djpeg() {
    djpeg "${@:2}" "$1" | tail -n +4
}

# crops_agree OPTION...: random crops are those parts of the whole.
crops_agree() {
    local seed x y width
    width=$(imgcodec decode "$@" | query '.tensors.image.shape[1]')
    raw "$@" | od -An -v -tu1 -w$((3 * width)) >rows
    for seed in 1 2 3; do
        imgcodec decode --random-crop 9x7 --seed $seed "$@" >crop
        read -r x y < <(query '.tensors["image:crop"].value | "\(.[0]) \(.[1])"' <crop)
        same "$(tensorcat --select image --to raw crop | bytes)" \
            "$(sed -n "$((y + 1)),+6p" rows | cut -c $((12 * x + 1))-$((12 * x + 108)) | xargs)"
    done
}

@test "images: every lossless format gives the pixels that went in, from a file or a pipe" {
    local file
    for file in exact/*; do
        echo "$file"
        raw "$file" | cmp - busy.rgb
    done
    for file in exact/a.{png,tif,webp,bmp}; do
        raw - < <(cat "$file") | cmp - busy.rgb
    done
}

@test "images: XBM, XPM, XWD, EXR and JPEG XL give the pixels that went in" {
    ff -i busy.ppm -pix_fmt rgb24 a.xwd -distance 0 a.jxl
    raw a.xwd a.jxl | cmp - <(cat busy.rgb busy.rgb)
    printf '\0\0\x80\x3f\0\0\0\0\0\0\x80\x3e' | ff -f rawvideo -pix_fmt gbrpf32le -s 1x1 -i - a.exr
    same "$(samples a.exr)" '64 255 0'
    printf '#define a_width 2\n#define a_height 1\nstatic char a_bits[] = {\n0x01 };\n' >a.xbm
    printf '/* XPM */\nstatic char *a[] = {\n"2 1 2 1",\n". c #010203",\n"x c #040506",\n"x."};\n' >a.xpm
    same "$(samples a.xbm a.xpm)" '0 0 0 255 255 255 4 5 6 1 2 3'
}

@test "images: content decides the format, and the record describes the original" {
    cp busy.jpg wrong.png
    same "$(imgcodec decode --short 27 wrong.png | shapes)" '[27,45,3]'
    same "$(imgcodec decode --short 27 wrong.png | query '.meta | [.["image:format", "image:width", "image:height"]]')" \
        '["jpeg","90","54"]'
}

@test "images: JPEG equals djpeg at every sampling and in every coding" {
    local options
    for options in '-sample '{1x1,2x1,1x2,2x2,4x1,4x2,3x1,'2x2,2x1,1x2'} -progressive -arithmetic '-restart 1'; do
        # shellcheck disable=SC2086
        cjpeg $options busy.ppm >a.jpg
        raw a.jpg | cmp - <(by_djpeg a.jpg)
    done
    raw --color gray busy.jpg | cmp - <(by_djpeg busy.jpg -grayscale)
}

@test "images: JPEG of one row, one column or one pixel equals djpeg" {
    local size
    for size in '1 1' '1 40' '70 1' '3 17'; do
        { printf 'P6 %s 255\n' "$size" && head -c 300 busy.rgb; } | cjpeg >a.jpg
        raw a.jpg | cmp - <(by_djpeg a.jpg)
    done
}

@test "images: a crop equals that part of the whole picture" {
    with_exif busy.jpg 7 >turned.jpg
    crops_agree busy.jpg
    crops_agree progressive.jpg
    crops_agree --short 30 turned.jpg
    crops_agree exact/a.png
}

@test "images: --fast crops rightly at 4x2 sampling" {
    imgcodec decode --width 200 --height 54 busy.ppm | tensorcat --to raw | cat <(echo P6 200 54 255) - |
        cjpeg -sample 4x2 >a.jpg
    raw --fast --short 27 a.jpg | cmp - <(by_djpeg a.jpg -scale 1/2)
    crops_agree --fast --short 27 a.jpg
}

@test "images: all eight orientations come upright, in JPEG and TIFF" {
    local n turns=(- null hflip 'hflip,vflip' vflip transpose=0 transpose=1 transpose=3 transpose=2)
    local grids=(- '1 2 3 4 5 6' '3 2 1 6 5 4' '6 5 4 3 2 1' '4 5 6 1 2 3' '1 4 2 5 3 6' '4 1 5 2 6 3'
        '6 3 5 2 4 1' '3 6 2 5 1 4') outputs=()
    for n in {1..8}; do
        outputs+=(-vf "${turns[n]}" -f rawvideo "$n.rgb")
    done
    djpeg busy.jpg | ff -i - "${outputs[@]}"
    for n in {1..8}; do
        with_exif busy.jpg "$n" >a.jpg
        raw a.jpg | cmp - "$n.rgb"
        tiff '\1\2\3\4\5\6' 256=3 257=2 258=8 262=1 273=8 "274=$n" 279=6 >a.tif
        same "$(samples --color keep a.tif)" "${grids[n]}"
    done
    raw --no-orient a.jpg | cmp - 1.rgb
    same "$(imgcodec info a.jpg | tail -1 | cut -f3,4)" $'54\t90'
}

@test "images: a JPEG's flaws that cost no pixel are not damage" {
    local file
    for file in busy.jpg progressive.jpg restarts.jpg; do
        head -c -2 $file >unended.jpg
        { cat unended.jpg && head -c 40 /dev/zero && printf '\xff\xd9'; } >padded.jpg
        cat $file busy.rgb >trailing.jpg
        with_exif $file 9 >bad-exif.jpg
        raw unended.jpg padded.jpg trailing.jpg bad-exif.jpg | cmp - <(raw $file $file $file $file)
    done
}

@test "images: padding is known wherever the entropy decoder has stopped reading" {
    local quality
    for quality in {60..75}; do
        cjpeg -progressive -quality "$quality" busy.ppm >"plain-$quality.jpg"
        { head -c -2 "plain-$quality.jpg" && head -c 40 /dev/zero && printf '\xff\xd9'; } >"padded-$quality.jpg"
    done
    raw padded-* | cmp - <(raw plain-*)
}

@test "images: a JPEG whose last rows were wiped with zeros is not taken for a padded one" {
    { head -c -600 busy.jpg && head -c 3000 /dev/zero && printf '\xff\xd9'; } >wiped.jpg
    fails 1 'wiped.jpg: Corrupt JPEG data' imgcodec decode wiped.jpg
}

@test "images: a JPEG takes no tables from the one before it" {
    local at
    cjpeg -optimize busy.ppm >own.jpg
    # Marked as comments, the tables are passed over. Huffman tables have a standard to fall back on.
    cp -L busy.jpg standard.jpg
    cp -L busy.jpg lost.jpg
    for at in 178 211 394 427; do
        same "$(od -An -tx1 -j $at -N1 busy.jpg)" ' c4'
        overwrite standard.jpg $at '\xfe'
    done
    overwrite lost.jpg 21 '\xfe'
    raw -j1 own.jpg standard.jpg | cmp - <(raw own.jpg busy.jpg)
    run -1 imgcodec decode -j1 busy.jpg lost.jpg -o out
    [[ $output == *'lost.jpg: Quantization table'* ]]
}

@test "images: palettes, low depths and interlacing in PNG equal FFmpeg's reading" {
    local file
    ff -i busy.ppm -pix_fmt pal8 palette.png -pix_fmt monob mono.png -flags +ildct laced.png
    for file in palette.png mono.png laced.png; do
        raw $file | cmp - <(ff -i $file -pix_fmt rgb24 -f rawvideo -)
    done
    same "$(imgcodec decode --color keep palette.png mono.png | shapes)" '[54,90,1] [54,90,1]'
}

@test "images: alpha is kept, dropped or blended" {
    local file
    printf '\xc8\x64\x00\x33' | ff -f rawvideo -pix_fmt rgba -s 1x1 -i - a.png a.tif a.tga a.qoi -lossless 1 a.webp
    for file in a.*; do
        same "$(samples --color rgba "$file")" '200 100 0 51'
    done
    same "$(samples a.png)" '200 100 0'
    same "$(samples --background 0,0,255 a.png)" '40 20 204'
}

@test "images: 16 bits are kept" {
    local file
    printf 'P5 2 1 65535\n\x12\x34\xff\x01' >a.pgm
    ff -i a.pgm a.png a.tif a.sgi
    for file in a.*; do
        same "$(samples --color keep --dtype u16 "$file")" '52 18 1 255'
    done
}

@test "images: PNM may be text, with comments and any maximum" {
    printf 'P1\n# note\n3 1\n1 0 1\n' >a.pbm
    printf 'P2 3 # note\n1 15\n0 5 15' >a.pgm
    same "$(samples --color keep a.pbm a.pgm)" '0 255 0 0 85 255'
}

@test "images: a GIF's transparent colour shows, and a small screen grows to fit the picture" {
    # Two pixels, of colours 0 and 1, on a screen of 1x1. Colour 1 is transparent.
    printf 'GIF89a\1\0\1\0\x80\0\0\1\2\3\4\5\6!\xf9\4\1\0\0\1\0,\0\0\0\0\2\0\1\0\0\2\2\x44\x0a\0;' >a.gif
    same "$(samples --color rgba a.gif)" '1 2 3 255 4 5 6 0'
    same "$(imgcodec info a.gif | tail -1 | cut -f3,4)" $'2\t1'
}

@test "images: bitmaps may run downwards, have 4-bit runs or a gray palette" {
    bitmap 1 -2 24 0 0 '\3\2\1\0\6\5\4\0' >down.dib
    same "$(samples down.dib)" '1 2 3 4 5 6'
    bitmap 2 4 4 2 2 '\7\7\7\0\x09\x09\x09\0\2\x01\0\0\2\x10\0\0\2\x11\0\0\2\0\0\0\0\1' >runs.dib
    same "$(samples --color keep runs.dib)" '7 7 9 9 9 7 7 9'
}

@test "images: an icon's mask is its alpha" {
    {
        little_endian 2 0 1 1 $((2 << 8 | 1)) 0 1 24 56 0 22 0
        bitmap 1 4 24 0 0 '\3\2\1\0\6\5\4\0\x80\0\0\0\0\0\0\0'
    } >a.ico
    same "$(samples --color rgba a.ico)" '4 5 6 255 1 2 3 0'
}

@test "images: a TGA may be gray with alpha" {
    printf '\0\0\3\0\0\0\0\0\0\0\0\0\2\0\1\0\x10\x28\x0a\x14\x1e\x28' >a.tga
    same "$(samples --color keep a.tga)" '10 20 30 40'
}

@test "images: JPEG 2000 in sYCC has the full range, and in CMYK is refused" {
    printf '\x08\x08\x08\x08\x80\x80\x80\x80\x80\x80\x80\x80' |
        ff -f rawvideo -pix_fmt yuv444p -s 2x2 -i - -pred dwt53 a.jp2
    same "$(samples --crop 1 a.jp2)" '8 8 8'
    overwrite a.jp2 $(($(grep -abo colr a.jp2 | cut -d: -f1) + 10)) '\x0c'
    fails 1 'CMYK is not supported' imgcodec decode a.jp2
}

@test "images: TIFF may be in small tiles, in planes, or of inks" {
    tiff "\\x00\\xff$(printf '\\x00%.0s' {1..30})" 256=10 257=1 258=1 262=1 322=16 323=16 324=8 325=32 >tiled.tif
    same "$(samples --color keep tiled.tif)" '0 0 0 0 0 0 0 0 255 255'
    tiff '\1\2\3\4\5\6\x08\0\x0a\0\x0c\0\2\0\2\0\2\0' 256=2 257=1 258=8 262=2 273=14/3 277=3 279=20/3 284=2 >planes.tif
    same "$(samples planes.tif)" '1 3 5 2 4 6'
    tiff '\xff\0\x37\0' 256=1 257=1 258=8 262=5 273=8 277=4 279=4 >inks.tif
    same "$(samples inks.tif)" '0 255 200'
    same "$(samples --color keep inks.tif)" '255 0 55 0'
}

@test "images: a TIFF of several bands is not shown by its first" {
    tiff '\1\2\3\4' 256=1 257=1 258=8 262=1 273=8 277=4 279=4 >bands.tif
    fails 1 'it has 4 bands' imgcodec decode bands.tif
}

@test "images: floats beyond 0 to 1 are kept as floats, and never clipped in silence" {
    local file
    tiff '\0\0\0\x3f\0\0\x20\x41' 256=1 257=2 258=32 262=1 273=8 279=8 339=3 >a.tif
    printf 'Pf\n1 2\n-1.0\n\0\0\x20\x41\0\0\0\x3f' >a.pfm # whose rows run upwards
    for file in a.tif a.pfm; do
        same "$(imgcodec decode --color keep --dtype f32 $file | query '.tensors.image.value | flatten')" '[0.5,10]'
        fails 1 'floats reach 10.*--dtype f32' imgcodec decode $file
    done
}

@test "images: a result depends neither on the pictures before it nor on -j" {
    local file files=(exact/* ./*.jpg busy.gif)
    for file in "${files[@]}"; do
        imgcodec decode --preset imagenet-train --seed 5 "$file"
    done >alone
    imgcodec decode --preset imagenet-train --seed 5 -j1 "${files[@]}" | cmp - alone
    imgcodec decode --preset imagenet-train --seed 5 -j4 "${files[@]}" | cmp - alone
}

@test "images: a folder gives its pictures in order, and leaves out the rest" {
    mkdir -p set/sub
    cp -L busy.jpg set/b.JPG
    cp exact/a.png set/sub/a.png
    cp exact/a.png set/.hidden.png
    echo notes >set/a.txt
    same "$(imgcodec decode set | keys)" 'set/b.JPG set/sub/a.png'
}

@test "images: info tells the stored metadata, and the size that decode gives" {
    same "$(imgcodec info busy.jpg busy.gif exact/a.{png,webp,bmp,tif,ppm,avif} | cut -f2- | xargs)" \
        "format width height channels bits jpeg 90 54 3 8 gif 90 54 1 8$(printf ' %s 90 54 3 8' png webp bmp tiff pnm avif)"
    same "$(imgcodec info exact/* | tail -n +2 | cut -f3,4 | sort -u)" $'90\t54'
    head -c 700 busy.jpg >cut.jpg
    same "$(imgcodec info cut.jpg | tail -1 | cut -f3,4)" $'90\t54'
}

@test "images: a cut file of any format is one line of error, though only a corner is wanted" {
    local file size tenths
    mkdir cut
    for file in exact/* ./*.jpg busy.gif busy.exr mono.pcx; do
        size=$(stat -Lc %s "$file")
        for tenths in 1 5 9; do
            head -c $((size * tenths / 10)) "$file" >"cut/$tenths-${file##*/}"
        done
    done
    head -c -4 mono.pcx >cut/end.pcx
    head -c -4 exact/a.dpx >cut/end.dpx
    head -c $((13 + 768 + 300)) busy.gif >cut/early.gif
    run -1 --separate-stderr imgcodec decode --crop 2 -o out cut/*
    # shellcheck disable=SC2154
    same "$(cut -d: -f2 <<<"$stderr" | head -n -1 | xargs)" "$(echo cut/*)"
}

@test "images: a GIF that ends between two of its pieces is cut" {
    local at
    at=$(LC_ALL=C grep -aboP ',\x00\x00\x00\x00Z\x006\x00' busy.gif | cut -d: -f1)
    head -c $((at + 11 + 256)) busy.gif >a.gif
    fails 1 'a.gif: the file is cut' imgcodec decode a.gif
}

@test "images: a palette TIFF that has lost its colours is damaged, not gray" {
    tiff '\1\2' 256=2 257=1 258=8 262=3 273=8 279=2 320=200/768 >a.tif
    fails 1 'a.tif: .*ColorMap' imgcodec decode a.tif
}

@test "images: corrupt data is reported, and its neighbours still come out" {
    cp exact/a.png bad.png
    overwrite bad.png 500 wrong
    fails 1 'bad.png: the IDAT chunk at byte [0-9]+ fails its checksum' imgcodec decode bad.png
    cp -L busy.jpg bad.jpg
    overwrite bad.jpg 1000 '\xff\xd3'
    fails 1 'bad.jpg: Corrupt JPEG data' imgcodec decode --fast --short 8 bad.jpg
    same "$(imgcodec decode busy.jpg bad.jpg busy.gif 2>/dev/null | keys)" 'busy.jpg busy.gif'
    run -0 imgcodec decode --on-error skip bad.png busy.jpg -o out
    same "$(keys <out)" busy.jpg
}

@test "images: a broken AV1 picture is one line of error" {
    cp exact/a.avif a.avif
    overwrite a.avif $(($(grep -abo mdat a.avif | cut -d: -f1) + 8)) '\xff\xff\xff\xff'
    fails 1 'a.avif: .*the AV1 picture in it is broken' imgcodec decode a.avif
}

@test "images: changed bytes bring no crash and no library's own message" {
    local file size i
    mkdir changed
    for file in exact/* ./*.jpg busy.gif busy.exr; do
        size=$(stat -Lc %s "$file")
        for i in 13 22 $((size / 2)) $((size - 40)); do
            cp -L "$file" "changed/$i-${file##*/}"
            overwrite "changed/$i-${file##*/}" "$i" '\xfe\x01'
        done
    done
    run -1 imgcodec decode --limit-pixels 100000 -o out changed/*
    same "$(grep -av '^imgcodec: changed/' <<<"$output" | tr -d 0-9)" 'imgcodec:  of  inputs failed'
}

@test "images: what is no picture, or of a kind not supported, is named for what it is" {
    : >empty.jpg
    echo '<!DOCTYPE html><html>Not found</html>' >page.jpg
    seq 100 >text.png
    printf '\0\0\3\0\0\0\0\0\0\0\0\0\x08\0\1\0\1\0\xaa' >bits.tga
    fails 1 'empty.jpg: the file is empty' imgcodec decode empty.jpg
    fails 1 'page.jpg: .*web page' imgcodec decode page.jpg
    fails 1 'text.png: not a picture' imgcodec info text.png
    fails 1 'bits.tga: this kind of tga is not supported' imgcodec decode bits.tga
    fails 1 'absent.jpg: No such file' imgcodec decode absent.jpg
}

@test "images: a picture over the limit is refused in every format, and info still tells of it" {
    local file
    for file in busy.jpg busy.gif exact/a.{png,webp,tif,avif,bmp,jp2,tga}; do
        fails 1 'over the limit.*--limit-pixels' imgcodec decode --limit-pixels 4859 "$file"
    done
    raw --limit-pixels 4860 exact/a.png | cmp - busy.rgb
    echo 'P6 60000 60000 255' >huge.ppm
    fails 1 '60000x60000 is over the limit' imgcodec decode huge.ppm
    same "$(imgcodec info huge.ppm | tail -1 | cut -f3)" 60000
    fails 1 'over the limit.*--limit-record' imgcodec decode --limit-record 1000 busy.jpg
}

@test "PNG: of a repeated palette or transparency chunk, the first counts" {
    /usr/bin/python3 -IS -c '
import struct, sys, zlib
chunks = [b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 3, 0, 0, 0), b"PLTE\1\2\3", b"PLTE\7\7\7", b"tRNS\4", b"tRNS\7",
          b"IDAT" + zlib.compress(bytes(2)), b"IEND"]
sys.stdout.buffer.write(b"\x89PNG\r\n\x1a\n" + b"".join(
    struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks))' >twice.png
    same "$(imgcodec decode --color rgba twice.png | query .tensors.image.value)" "[[[1,2,3,4]]]"
}
