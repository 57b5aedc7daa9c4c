#!/usr/bin/env bash
# Makes small valid inputs, in a folder for each fuzz target. Usage: seeds.sh BUILD_FOLDER SEED_FOLDER
set -euo pipefail

tests=$(dirname "$(readlink -f "$0")")/..
PATH=$(readlink -f "$1")/bin:$PATH
# shellcheck source=tests/records.bash
. "$tests/records.bash"
# shellcheck source=tests/pictures.bash
. "$tests/pictures.bash"
mkdir -p "$2"/{records,exif,container,table,pattern,time,labels,structure,report,archive,secrets,index,places,augment}
cd "$2"

# texts TARGET TEXT...: each may have printf's escapes.
texts() {
    local i
    for ((i = 2; i <= $#; i++)); do
        printf %b "${!i}" >"$1/text$i"
    done
}

# media SOURCE 'NAME OPTION...'...: one run of ffmpeg, which starts slowly, makes them all.
media() {
    local output words outputs=()
    for output in "${@:2}"; do
        read -ra words <<<"$output"
        outputs+=("${words[@]:1}" -bitexact "${words[0]}")
    done
    ffmpeg -nostdin -v error -y -f lavfi -i "$1" "${outputs[@]}"
}

/usr/bin/python3 "$tests/fuzz/seeds.py"

h264='-pix_fmt yuv420p -c:v libx264 -bsf:v filter_units=remove_types=6'
media testsrc=s=16x16:r=25:d=0.2 container/a.{mp4,mkv,ts,flv,h264}" $h264" container/a.{avi,asf,mpg,nut,m2v,gif} \
    "container/fragments.mp4 $h264 -g 3 -movflags frag_keyframe+empty_moov" 'container/a.y4m -s 2x2 -pix_fmt gray' \
    'container/vp8.ivf -c:v libvpx' 'container/vp9.webm -c:v libvpx-vp9' 'container/a.ogv' 'container/a.mxf -frames 1' \
    'container/hevc.mp4 -pix_fmt yuv420p -c:v libx265 -x265-params info=0:log-level=none'
/usr/bin/python3 "$tests/remux.py" edits container/a.mp4 80:80 -:40 0:80:0.5 >container/edits.mp4
/usr/bin/python3 "$tests/remux.py" aperture container/a.mp4 9 9 1 2 >container/aperture.mp4
/usr/bin/python3 "$tests/remux.py" webm container/vp8.ivf 33 1 2 3 4 >container/browser.webm
media sine=r=8000:d=0.02 container/a.{wav,w64,aiff,au,sox,flac,aac} 'container/rf64.wav -rf64 always' \
    'container/a.mp3 -write_id3v1 1 -metadata title=a' container/a.{wv,tta,caf} container/a.{ac3,eac3}' -ar 32000'
cat container/a.wav container/rf64.wav >container/joined.wav
/usr/bin/python3 "$tests/craft_audio.py" amr narrow sscns </dev/null >container/a.amr
head -c 200 container/a.wav | /usr/bin/python3 "$tests/craft_audio.py" sphere >container/a.sph
media testsrc=s=4x4:r=1:d=1 container/still.{gif,qoi,pcx,ras,dpx,exr} exif/a.{jpg,png,webp,tiff,bmp,gif,ico,ppm}

mkdir -p picture
(cd picture && /usr/bin/python3 -B "$tests/tools/pictures.py" && find . \( -name '*.want' -o -name '*.icc' \) -delete)
cjpeg -progressive exif/a.ppm >picture/progressive.jpg

tiff '' 256=4 274=6 >exif/block
printf 'Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\4\0\0\0\1\0\0\0\3' >exif/big-endian
with_exif exif/a.jpg 8 >exif/turned.jpg

vread --width 2 container/a.mp4 >records/video
vread --audio container/a.wav >records/audio
imgcodec decode --dtype f16 exif/a.{png,jpg} | tee records/pictures | tensorcat --batch 2 >records/batch
{ record a 'some text' text && record b '{"a":[1]}' json && record c ab bytes; } >records/kinds

texts table 'path,start,end,key,label,note\na.mp4,1.5,0:02,k,7.0,"x ""y""\nz"\nb.mp4,,,,cat,\n' \
    '\xef\xbb\xbftitle\r\n\r\n;Path;start;end\r\n0;é.mp4;1,5;1.234,5\r\n' 'path\tlabel\ra\t"Stop" she said\r' \
    '{"path": "a\\u00e9", "start": 1e-3, "label": "7", "x": [NaN, {}]}\n\n{"path": null}\n[1]\n' 'a.jpg,3\nb.jpg,4\n'
texts pattern 'a-{000..012}.tar' '{a,b{1..9..2},}/{-1..1}' 'out/{key}.npy\n/a/./b.mp4' '{{{stem}}}/{n:04d}\n../a.b'
texts augment 'jitter=1,1,1,0.5@0.8 blur=0.1:20 rotate=-9:1e3 posterize=2:5' 'rand-m9-n3-mstd0.5-inc1 randaugment=2,9 trivial'
texts secrets 'a.tar?X-Amz-Signature=1&key=2&v=3#t' "curl -H 'A: b' \"https://u:p@h/a.tar?sig=1\" | cat"
texts time 1.5 1:02:03.5 30000/1001 ' -2e-3' 1.5GiB 9223372036854775807 92233.72036854775807
texts labels 'file,label\na.jpg,cat\n"b c.jpg",Cat\n./sub/é.png,3.0\n' 'a 1\nb c.jpg 2\n' 'label;name\r\n1e1;1.jpg\r\n' \
    '{"path": "a.jpg", "label": 1}\n' ',index,split,id,class_id\n0,0,x,1,2\n1,1,y,a,3\n'
texts structure '{"a": {"\x24tensor": "x:a"}, "b": [1, -2.5e3, null, true, "\\u00e9", NaN]}' \
    '[{"\x24tensor": "x:b"}, {"\x24tensor": "x:a"}]' '{"k": {"\x24tensor": "x:a"}}' 18446744073709551615
texts report '{"source":"a.mp4","status":"ok"}\n{"key": "a.mp4@1-2", "source": "a.mp4"}\n{"source":"a' \
    '\xef\xbb\xbf{"source":"%FF\\n","source:escaped":"percent","traits":[]}\r\n'

cd archive
echo 1 | tee a.cls b.txt >/dev/null
tar -b 1 --format pax -cf pax.tar a.cls b.txt
/usr/bin/python3 -IS -c 'import sys, zipfile
for out, method in ("stored.zip", 0), (sys.stdout.buffer, 8):
    with zipfile.ZipFile(out, "w", method) as archive:
        for name in "a.cls", "b.txt":
            with archive.open(name, "w", force_zip64=name == "b.txt") as member:
                member.write(b"1")' | cat >piped.zip
shardcat index -o ../index/a.json pax.tar stored.zip piped.zip
mv ../index/a.places ../places
