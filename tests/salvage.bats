#!/usr/bin/env bats
# --salvage gives what can be read of a damaged input, and marks it.

load common
load videos

# shorten FILE PERCENT
shorten() {
    truncate -s $(($(stat -c %s "$1") * $2 / 100)) "$1"
}

# marks: for each record on standard input, 1 if it is marked as damaged and else 0.
marks() {
    query 'if .meta.damaged then 1 else 0 end' | paste -sd ''
}

# fields: each record's key and tensors, with a star if it is marked, and a bar between records.
fields() {
    query '[.key + (if .meta.damaged then "*" else "" end), (.tensors | keys[])] | join(" ")' | paste -sd '|'
}

# steadily COMMAND...: it succeeds with one warning, and writes the same to out.stream for every -j.
steadily() {
    "$@" --salvage -j 1 >out.stream 2>warning
    [[ $(wc -l <warning) == 1 && $(<warning) == *": warning: salvaged: "* ]]
    for jobs in 2 5; do
        "$@" --salvage -j $jobs 2>again | cmp - out.stream
        cmp warning again
    done
}

# photo FILE OPTION...
photo() {
    ff -f lavfi -i 'testsrc2=s=128x96,noise=alls=20' -frames:v 1 "${@:2}" "$1"
}

@test "a cut video gives its whole frames, from a file and from a pipe" {
    film a.mp4 "${H264[@]}" -movflags faststart
    ff -i a.mp4 -c copy a.mkv -c copy a.flv
    film a.avi -c:v mpeg4 "${MPEG[@]}" -bf 0
    film a.ivf "${VP9[@]}"
    for file in a.*; do
        truncate -s $(($(packet_at "$file" 24) + 15)) "$file"
        steadily vread "${STRIPES[@]}" --chunk all "$file"
        same "$(numbers <out.stream)" "$(span 0 23)"
        [[ $(query .meta.damaged <out.stream) == *@(cut|incomplete)* ]]
        piped "$file" vread --salvage "${STRIPES[@]}" >piped.stream
        same "$(numbers <piped.stream)" "$(span 0 23)"
        [[ $(marks <piped.stream) == *1 ]]
        steadily clipsample "${STRIPES[@]}" --frames 2 "$file"
        same "$(numbers <out.stream) $(marks <out.stream)" "0 23 1"
    done
    same "$(clipsample --salvage --plan --frames 2 a.mp4 | jq -c '[.index, has("damaged")]')" '[[[0,23]],true]'
    steadily vpts --format json a.mp4
    same "$(jq -c '[.frames, has("damaged")]' out.stream)" '[24,true]'
    same "$(vpts --salvage --format tensor a.mkv | marks)" 1
    fails 2 'takes no --salvage' vpts --check --salvage a.mp4
}

@test "after a lost block the frames go on at their own times, however the work is divided" {
    film a.mp4 "${H264[@]}" -preset veryfast -s 512x384
    blank a.mp4 "$(packet_at a.mp4 17)" $(($(packet_at a.mp4 20) - $(packet_at a.mp4 17)))
    steadily vread "${STRIPES[@]}" a.mp4
    [[ $(numbers <out.stream) == "$(span 0 16) "*" $(span 24 47)" ]]
    [[ $(marks <out.stream) =~ ^0{17}1{28}$ ]]
    same "$(query '.tensors["video:pts_seconds"].value[0]' <out.stream | tail -n 1)" 1.88
    for options in '--chunk 5' '--chunk all' '--fps 10' '--index ::-1'; do
        # shellcheck disable=SC2086 # a list of options
        steadily vread --width 64 $options a.mp4
        [[ $(marks <out.stream) == *1 ]]
    done
    steadily clipsample "${STRIPES[@]}" --frames 12 a.mp4
    [[ "$(numbers <out.stream) $(marks <out.stream)" == "0 "*" 47 1" ]]
}

@test "a fragmented MP4 goes on after a lost fragment" {
    film a.mp4 "${H264[@]}" -movflags frag_keyframe+empty_moov
    blank a.mp4 $(($(offset_of a.mp4 moof 2) - 4)) 256
    steadily vread "${STRIPES[@]}" a.mp4
    same "$(numbers <out.stream)" "$(span 0 11) $(span 24 47)"
    same "$(query '.tensors["video:pts_seconds"].value[0]' <out.stream | tail -n 1)" 1.88
}

@test "the frames of a download that reserved its length are not made up" {
    film a.mp4 "${H264[@]}" -movflags faststart
    size=$(stat -c %s a.mp4)
    truncate -s "$(packet_at a.mp4 24)" a.mp4
    truncate -s "$size" a.mp4
    steadily clipsample "${STRIPES[@]}" --frames 2 a.mp4
    same "$(numbers <out.stream) $(marks <out.stream)" "0 23 1"
}

@test "audio keeps its place after a lost block, with silence between" {
    ff -f lavfi -i anoisesrc=d=4:r=16000:a=0.3:seed=1 -sample_fmt s16 a.flac
    ff -i a.flac -c copy -cluster_time_limit 200 a.mka -c copy -page_duration 100000 a.oga
    vread a.flac | tensorcat --to raw >whole
    for file in a.mka a.oga; do
        blank $file 40960 4096
        steadily vread $file
        tensorcat --to raw <out.stream >saved
        same "$(marks <out.stream) $(wc -c <saved)" "1 $(wc -c <whole)"
        cmp -n 60000 saved whole
        cmp <(tail -c 30000 saved) <(tail -c 30000 whole)
    done
}

@test "a cut picture has its full size and its first rows, whatever was decoded before it" {
    for type in jpg png ppm qoi gif pcx tga; do
        photo a.$type
    done
    photo a.webp -lossless 1
    photo other.png -vf negate
    for file in a.*; do
        imgcodec decode "$file" | tensorcat --to raw >whole
        shorten "$file" 60
        steadily imgcodec decode "$file"
        same "$(query '.tensors.image.shape' <out.stream) $(marks <out.stream)" "[96,128,3] 1"
        cmp -n $((128 * 3 * 30)) whole <(tensorcat --to raw out.stream)
        imgcodec decode --salvage -j 1 other.png "$file" | tail -c "$(wc -c <out.stream)" | cmp - out.stream
    done
    steadily imgcodec sheet a.jpg
}

@test "a TIFF keeps the strips on both sides of a lost one" {
    photo a.tif -compression_algo packbits -pix_fmt rgb24
    imgcodec decode a.tif | tensorcat --to raw >whole
    head -c 512 /dev/zero | tr '\0' '\200' | overwrite a.tif $(($(stat -c %s a.tif) / 2))
    steadily imgcodec decode a.tif
    tensorcat --to raw out.stream >saved
    cmp -n 8000 saved whole
    cmp <(tail -c 3000 saved) <(tail -c 3000 whole)
}

@test "a progressive JPEG keeps the scans before a broken one" {
    photo a.ppm
    cjpeg -progressive a.ppm >a.jpg
    scan=$(LC_ALL=C offset_of a.jpg $'\xff\xda' 6)
    head -c "$scan" a.jpg >short.jpg
    blank a.jpg $((scan + 2)) 8
    steadily imgcodec decode a.jpg
    cmp <(tensorcat --to raw out.stream) <(imgcodec decode --salvage short.jpg | tensorcat --to raw)
}

@test "a healthy input is not marked, and nothing is made of a file with nothing to read" {
    film a.mp4 "${SOUND[@]}" "${H264[@]}"
    film a.avi -c:v mpeg4 "${MPEG[@]}"
    photo a.png
    tar -cf a.tar a.mp4 a.png
    for command in 'vread --audio a.mp4' 'vread a.avi' 'clipsample a.mp4' 'imgcodec decode a.png' 'shardcat a.tar'; do
        cmp <($command) <($command --salvage 2>&1)
    done
    echo '<!DOCTYPE html><title>Not found</title>' >page
    : >empty
    for command in vread clipsample 'imgcodec decode' shardcat; do
        for file in page empty; do
            # shellcheck disable=SC2086 # a command of two words
            fails 1 "$file: " $command --salvage $file
        done
    done
    head -c 70 a.png >header.png
    fails 1 'the file is cut' imgcodec decode --salvage header.png
    printf 'P6 64 64 255\n' >header.ppm
    fails 1 'cut or broken' imgcodec decode --salvage header.ppm
}

@test "a sample keeps the members that decode, and the part of a picture or video that does" {
    film a.mp4 "${H264[@]}"
    blank a.mp4 "$(packet_at a.mp4 24)" 64
    photo b.jpg
    shorten b.jpg 60
    echo 1 | tee {a,b,c,d}.cls
    echo '{' | tee c.json >e.json
    tar -cf x.tar a.{cls,mp4} b.{cls,jpg} c.{cls,json} d.cls
    shardcat --salvage x.tar >out.stream 2>warnings
    same "$(fields <out.stream | sed 's/ mp4:[a-z_]*//g')" 'a* cls mp4|b* cls jpg|c* cls|d cls'
    same "$(grep -c 'x.tar: warning: salvaged: [abc]: ' warnings)" 3
    tar -cf y.tar c.{cls,json}
    fails 1 'c: json: ' shardcat --salvage --require json y.tar
    tar -cf z.tar e.json
    fails 1 'e: json: ' shardcat --salvage z.tar
}

@test "a cut shard gives the sample that was cut, without half a text" {
    photo b.png
    seq 2000 | tee {a,b,c}.txt >/dev/null
    tar -cf x.tar a.txt b.txt b.png c.txt
    for cut in "c.txt 2000 a txt|b png txt" "b.png 9000 a txt|b* png txt" "b.png 0 a txt|b* txt"; do
        read -r member bytes expected <<<"$cut"
        head -c $(($(offset_of x.tar "$member") + bytes)) x.tar >cut.tar
        steadily shardcat cut.tar
        same "$(fields <out.stream)" "$expected"
        same "$(gzip <cut.tar | shardcat --salvage - | fields)" "$expected"
    done
}

@test "zeros in place of whole members are not taken for a join" {
    echo 1 | tee {a,b,c,d,e,f,g,h,i,j}.cls >/dev/null
    tar -cf x.tar ./?.cls
    same "$(cat x.tar x.tar | shardcat - 2>/dev/null | marks)" 00000000000000000000
    blank x.tar 4096 4096
    run -1 shardcat list x.tar
    [[ $output == *"damaged at byte 4096: 4096 bytes between members are blank"* ]]
    run -1 piped x.tar shardcat list
    same "$(shardcat --salvage x.tar | marks)" 000110
}

@test "a tar that ends in many zeros is whole, unless it looks like a stopped download" {
    seq 20000 | tee {a,b}.txt >/dev/null
    tar -b 1 -cf x.tar a.txt b.txt
    truncate -s +1M x.tar
    same "$(shardcat x.tar | marks) $(piped x.tar shardcat --select cls | marks)" "00 00"
    blank x.tar 150000 100000
    run -1 shardcat list x.tar
    run -1 piped x.tar shardcat list
    same "$(shardcat --salvage x.tar | marks)" 01
}

@test "a member whose pax header is broken does not go by its short name" {
    long=$(printf 'b%.0s' {1..120})
    echo 1 | tee a.cls "$long.cls" c.cls >/dev/null
    tar --format pax -cf x.tar a.cls "$long.cls" c.cls
    printf xyz | overwrite x.tar $(($(offset_of x.tar path=) - 4))
    run -1 shardcat list x.tar
    same "$(shardcat --salvage x.tar | fields)" 'a* cls|c* cls'
}

@test "a tar is read on after a lost header" {
    seq 2000 | tee {a,b,c,d,e}.{bin,txt} >/dev/null
    tar -cf x.tar {a,b,c,d,e}.{bin,txt}
    blank x.tar "$(offset_of x.tar c.bin)" 4096
    shardcat --salvage x.tar >out.stream
    same "$(fields <out.stream)" 'a bin txt|b* bin txt|c* txt|d bin txt|e bin txt'
    same "$(piped x.tar shardcat --salvage | fields)" "$(fields <out.stream)"
}

@test "a pax tar is read on after a pax header has lost its member's" {
    seq 2000 | tee {a,b,c,d,e}.{bin,txt} >/dev/null
    tar --format pax -cf x.tar {a,b,c,d,e}.{bin,txt}
    blank x.tar "$(offset_of x.tar c.bin 2)" 4096
    same "$(shardcat --salvage x.tar | fields)" 'a bin txt|b* bin txt|c* txt|d bin txt|e bin txt'
    same "$(gzip <x.tar | shardcat --salvage - | fields)" 'a bin txt|b* bin txt|c* txt|d bin txt|e bin txt'
}

@test "a zip is read on after lost headers, and without its directory" {
    seq 2000 | tee {a,b,c,d,e,f}.{bin,txt} >/dev/null
    /usr/bin/python3 -IS -m zipfile -c x.zip {a,b,c,d,e,f}.{bin,txt}
    head -c $(($(offset_of x.zip c.txt) + 100)) x.zip >cut.zip
    fails 1 'directory cannot be found' shardcat cut.zip
    same "$(shardcat --salvage cut.zip | fields)" 'a* bin txt|b bin txt|c* bin'
    for name in b.txt e.bin; do blank x.zip $(($(offset_of x.zip $name) - 30)) 30; done
    same "$(shardcat --salvage x.zip | fields)" 'a bin txt|b* bin|c* bin txt|d* bin txt|e* txt|f bin txt'
}

@test "a zip does not pass for the zip within it, or for the one joined to it" {
    echo 1 | tee a.cls b.cls x.npy >/dev/null
    /usr/bin/python3 -IS -m zipfile -c a.npz x.npy
    /usr/bin/python3 -IS -c 'import zipfile
with zipfile.ZipFile("x.zip", "w") as z:
    z.comment = b"-" * 30000
    for name in "a.npz", "a.cls", "b.cls": z.write(name)'
    same "$(shardcat --raw x.zip | fields)" 'a cls npz|b cls'
    head -c "$(offset_of x.zip b.cls)" x.zip >cut.zip
    fails 1 'that of another zip' shardcat list cut.zip
    same "$(shardcat --raw --salvage cut.zip | fields)" 'a* cls npz'
    cat a.npz x.zip >joined.zip
    fails 1 'that of another zip' shardcat list joined.zip
    same "$(shardcat --raw --salvage joined.zip | fields)" 'x* npy|a cls npz|b cls'
}

@test "a zip's directory and its members' headers must agree" {
    seq 100 | tee {a,b,c}.txt >/dev/null
    /usr/bin/python3 -IS -m zipfile -c whole.zip {a,b,c}.txt
    for name in blank name size data; do cp whole.zip $name.zip; done
    blank blank.zip $(($(offset_of whole.zip a.txt 2) - 46)) 100
    fails 1 'its directory is broken' shardcat blank.zip
    same "$(shardcat --salvage blank.zip | fields)" 'a* txt|b txt|c* txt'
    printf d | overwrite name.zip "$(offset_of whole.zip b.txt)"
    printf '\1' | overwrite size.zip $(($(offset_of whole.zip b.txt) - 6))
    for name in name size; do
        fails 1 'not as the directory lists it' shardcat $name.zip
        same "$(shardcat --salvage $name.zip | fields)" 'a* txt|c* txt'
    done
    printf '\377\377' | overwrite data.zip $(($(offset_of whole.zip b.txt) + 5))
    run -1 shardcat -o out.stream data.zip
    same "$(fields <out.stream)" 'a txt|c txt'
}

@test "a tar is read on after a bad first header" {
    echo 1 | tee {a,b,c}.cls >/dev/null
    tar -cf x.tar {a,b,c}.cls
    printf z | overwrite x.tar 0
    fails 1 'its first header is damaged' shardcat x.tar
    same "$(shardcat --salvage x.tar | fields) $(gzip <x.tar | shardcat --salvage - | fields)" 'b* cls|c cls b* cls|c cls'
}

@test "a stopped download is known even at a length that would suit a tape" {
    seq 51000 >a.txt
    seq 6000 >b.txt
    tar -cf x.tar a.txt b.txt
    same "$(wc -c <x.tar)" $((5 * 65536))
    blank x.tar $((5 * 65536 - 40960)) 40960
    run -1 shardcat list x.tar
}

@test "a tape's padding after a member that ends in a few zeros is no cut" {
    seq 47000 >a.txt
    seq 9 | gzip >b.txt.gz
    tar -b 128 -cf x.tar a.txt b.txt.gz
    same "$(wc -c <x.tar)" $((5 * 65536))
    same "$(shardcat list --count x.tar) $(shardcat list --count - < <(cat x.tar))" '2 2'
}

@test "what follows a bzip2 stream is not dropped in silence" {
    seq 9 >a.txt
    seq 9 >b.txt
    tar -cjf x.tar.bz2 a.txt
    { cat x.tar.bz2 && tar -cj b.txt && head -c 999 /dev/zero; } >both.tar.bz2
    same "$(shardcat list --count both.tar.bz2)" 2
    tar -cz b.txt >>x.tar.bz2
    run -1 shardcat list x.tar.bz2
    [[ $output == *'not compressed like the rest'* ]]
}

@test "a zip may lack checksums, or spell a name's slashes in two ways" {
    python3 - <<'PYTHON'
import zipfile
with zipfile.ZipFile("x.zip", "w") as archive:
    archive.writestr("in/a.txt", "text")
whole = open("x.zip", "rb").read()
open("slashes.zip", "wb").write(whole.replace(b"in/a", b"in\\a", 1))
open("bare.zip", "wb").write(whole.replace(whole[14:18], bytes(4)))
PYTHON
    same "$(shardcat slashes.zip bare.zip | tensorcat --to raw)" texttext
}
