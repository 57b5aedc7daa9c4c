#!/usr/bin/env bats
# Audio files as they are found: every format, their endings, joins, changes of rate and rough timestamps.

load common
load videos
load audio

# alike FILE EXPECTED: it gives those floats and no warning, from a pipe too.
alike() {
    echo "$1" >&2
    samples --no-video "$1" 2>err | cmp - "$2"
    piped "$1" samples --no-video 2>>err | cmp - "$2"
    same "$(cat err)" ""
}

# refused FILE PATTERN: from a pipe too.
refused() {
    fails 1 "^vread: $1: .*($2)" vread "$1"
    fails 1 "^vread: -: .*($2)" piped "$1" vread
}

s16() {
    ff -i "$1" -f s16le -
}

# stamped FILE MILLISECONDS OPTION...: LONG in packets of 20 ms, whose timestamps are off by that, in T and random(0).
stamped() {
    ff -i "$LONG" -af "asetnsamples=160,asetpts='N+8*($2)'" -c:a pcm_s16le "${@:3}" "$1"
}

@test "every audio format that the manual lists decodes as ffmpeg has it, and is found in a folder" {
    mkdir all
    (
        cd all
        ff -t 1 -i "$LONG" a.{wav,w64,flac,mp3,m4a,m4b,aac,adts,ogg,oga,spx,aiff,aif,aifc,sox,caf,au,wv,tta,ra} \
            -c:a flac a.mka -rf64 always -f wav a.rf64 -write_bext 1 -f wav a.bwf -f au a.snd -f ipod a.m4r \
            -c:a aac -f 3gp a.3ga -c:a libvorbis -f webm a.weba "${OPUS[@]}" a.opus a.wma
        ff -t 1 -i "$LONG" -ar 32000 ../fast.wav
        ff -i ../fast.wav a.{mp2,mpa,ac3,eac3} -f eac3 a.ec3
    )
    s16 "$SHORT" | craft sphere | tee all/a.nist >all/a.sph
    craft ape 2 </dev/null >all/a.ape
    craft amr narrow ssssssssssssssssssssssssssssssssssssssssssssssssss </dev/null >all/a.amr
    craft amr wide ssssssssssssssssssssssssssssssssssssssssssssssssss </dev/null >all/a.awb
    listed=$(sed -n '/^\.It Audio$/,/^\.It Shards/{/^[a-z0-9 ]*$/p;/Shards/q}' "$BATS_TEST_DIRNAME/../man/decant.7")
    same "$(vread all | query '.meta.key | ltrimstr("all/a.")' | sort | xargs)" "$(xargs -n 1 <<<"$listed" | sort | xargs)"
    for file in all/*; do
        echo "$file" >&2
        samples "$file" >heard
        (($(wc -c <heard) >= 4 * 7500))
        reference "$file" >expected
        priming=0
        [ "$file" != all/a.wma ] || priming=1024 # which it does not declare, and ffmpeg assumes
        floatcmp 0.0001 <(slice heard $priming 7000) <(slice expected 0 7000)
    done
}

@test "SPHERE is read under shorten too, however short, and found cut" {
    s16 "$LONG" | craft sphere >a.sph
    s16 "$LONG" | craft sphere pcm,embedded-shorten-v2.00 >b.sph
    reference "$LONG" >expected
    for file in a.sph b.sph; do
        alike $file expected
        late_window $file 0
        truncate -s -1000 $file
        refused $file 'cut|damaged'
    done
    s16 "$SHORT" >few
    truncate -s 200 few
    craft sphere pcm,embedded-shorten-v2.00 <few >tiny.sph
    cmp <(samples tiny.sph) <(slice expected 0 100)
}

@test "Monkey's Audio, True Audio and WavPack are entered late, and found cut or overwritten" {
    craft ape 24 </dev/null >a.ape
    ff -i "$LONG" a.tta a.wv
    for file in a.*; do
        late_window "$file" 0
        cmp whole <(reference "$file")
        head -c -300 "$file" >short
        refused short 'cut|damaged'
        blank "$file" $(($(wc -c <"$file") / 2)) 2000
        refused "$file" damaged
    done
}

@test "AMR's frames without speech are silence, in 3GP too" {
    craft amr narrow nnssscnnnsss </dev/null >a.amr
    craft amr wide cnssscnnnsss </dev/null >a.awb
    same "$(extent a.amr) $(extent a.awb)" "0 1920 1 0 3840 1"
    samples a.amr >heard
    cmp <(slice heard 0 320 && slice heard 800 640) <(silence 960)
    run ! cmp -s <(slice heard 1440 480) <(silence 480)
    ff -i a.amr -c copy a.3gp
    cmp <(samples a.3gp) heard
    same "$(vpts --audio a.amr | wc -l)" 13
}

@test "a track with no decoder is passed over for one that has" {
    film a.mkv -i "$SHORT" -map 0 -map 1 -map 1 "${H264[@]}" -c:a flac -ac:a:0 2 -disposition:a:0 default
    overwrite a.mkv "$(grep -abo A_FLAC a.mkv | sed 's/:.*//;q')" A_NONE
    ff -i a.mkv -map 0:2 -c copy second.flac
    sed -i 's/\xbf\x84\(....\xae\)/\xec\x84\1/' a.mkv # the checksum of the tracks becomes a void
    cmp <(samples --no-video a.mkv) <(samples second.flac)
    fails 1 'no decoder' vread --no-video --stream 1 a.mkv
}

@test "a streaming writer's length is not believed" {
    reference "$LONG" >expected
    for format in aiff caf w64 'wav -rf64 always'; do
        # shellcheck disable=SC2086 # one has an option
        ff -i "$LONG" -f $format - | cat >streamed
        alike streamed expected
        late_window streamed 0
    done
    for length in 0 2000000000 0x7ffff000 0x7fffffff 0x80000000 0xffffffdb 0xffffffff; do
        craft claim $length <"$LONG" >"$length.wav"
        alike "$length.wav" expected
    done
    { cat 0.wav && printf 'LIST\4\0\0\0INFO'; } >listed.wav
    { cat 0.wav && printf 'TAG%-125s' Title; } >tagged.wav
    alike listed.wav expected
    alike tagged.wav expected
    craft claim 1900000000 <"$LONG" >honest.wav
    refused honest.wav cut
}

@test "joined WAV files are read to the end, whether or not they state their lengths" {
    ff -i "$LONG" -t 7.001 -c:a pcm_s24le a.wav -t 7 -c:a adpcm_ms b.wav
    ff -i "$LONG" -t 7.001 -c:a pcm_s24le -f wav - | cat >d.wav
    for name in a b d; do
        cat $name.wav{,,,} >joined.wav
        samples $name.wav >one
        cat one{,,,} >expected
        alike joined.wav expected
        late_window joined.wav 0
    done
    cat a.wav a.wav | head -c -1000 >cut.wav
    refused cut.wav cut
    { cat a.wav && head -c 30 a.wav; } >cut.wav
    refused cut.wav cut
    cat a.wav b.wav >mixed.wav
    fails 1 'another format' vread mixed.wav
}

@test "samples past a WAV's stated length get a warning, and chunks and tags none" {
    craft claim 8000 <"$SHORT" >short.wav
    same "$(extent short.wav 2>err)" "0 4000 1"
    grep -q '^vread: short.wav: .*past the length' err
    same "$(vpts --check short.wav | jq -r .status)" warning
    { cat "$SHORT" && printf 'note\xe9\3\0\0%1001s\0' x && ape_tag; } >chunks.wav
    reference "$SHORT" >expected
    alike chunks.wav expected
}

# hertz FILE RATE SECONDS: the tone of a quarter of a second of its floats, by how often they change sign.
hertz() {
    slice "$1" "$(jq -n "$2 * $3 | round")" $(($2 / 4)) | od -An -v -f -w4 |
        awk '{ n += NR > 1 && ($1 < 0) != below; below = $1 < 0 } END { print 50 * int(2 * n / 50 + 0.5) }'
}

@test "a rate or layout that changes is converted to the first, or straight to the one asked for" {
    for extension in mp3 aac wav ts ogg; do
        options=()
        case $extension in
        mp3) options=(-write_xing 0) ;;
        aac) options=("${AAC[@]}") ;;
        ts) options=(-c:a mp2) ;;
        esac
        ff -f lavfi -i sine=500:r=16000:d=21 "${options[@]}" 1.$extension
        ff -f lavfi -i sine=10000:r=44100:d=1 -ac 2 "${options[@]}" 2.$extension
        ff -f lavfi -i sine=1000:r=32000:d=2 "${options[@]}" 3.$extension
        cat [123].$extension >joined.$extension
        late_window joined.$extension
        same "$(hertz whole 16000 20) $(hertz whole 16000 23)" "500 1000"
        (($(wc -c <whole) / 4 / 1600 - 240 < 3 && $(wc -c <whole) / 4 / 1600 >= 239))
        samples --sample-rate 48000 --start 20 joined.$extension >fast
        same "$(hertz fast 48000 1.5)" 10000
        floatcmp 0.001 fast <(samples --sample-rate 48000 --start 20 --chunk 0.07s joined.$extension)
        floatcmp 0.001 <(slice fast 50400 999999) <(samples --sample-rate 48000 --start 21.05 joined.$extension)
    done
}

@test "tags, zeros or a few stray bytes after the last frame change nothing" {
    ff -i "$SHORT" a.{mp3,aac,flac,ogg,wv,tta,wav,aiff,w64,caf,au,wma} -write_xing 0 b.mp3 -ar 32000 a.ac3 -ar 32000 a.mp2
    ff -i "$SHORT" -f flac - | cat >b.flac
    ff -i "$SHORT" -f wv - | cat >b.wv
    craft amr narrow ssssssss </dev/null >a.amr
    craft ape 2 </dev/null >a.ape
    printf '\r\n' >1.tail
    printf '%s\n' '-- end of the transfer --' >2.tail
    head -c 100000 /dev/zero >3.tail
    { ape_tag && printf 'TAG%-125s' Title; } >4.tail
    { printf 'LYRICSBEGINLYR00300%300s000319LYRICS200TAG%-125s' Words Title; } >5.tail
    { printf 'ID3\3\0\0\0\0\7\x68' && craft noise 1000 </dev/null; } >6.tail
    for file in [ab].*; do
        samples "$file" >expected
        mkdir "of-$file"
        for tail in ./*.tail; do
            cat "$file" "$tail" >"of-$file/$tail"
            piped "of-$file/$tail" samples | cmp - expected || same "$file $tail" "read from a pipe"
        done
        samples "of-$file"/* 2>err | cmp - <(cat expected{,,,,,})
        same "$(cat err)" ""
    done
}

@test "anything may follow the frames that a file declares, and nothing much those of one that does not" {
    ff -i "$SHORT" a.{mp3,flac,wv,tta,ogg} b.aac -write_xing 0 b.mp3 -ar 32000 b.ac3
    ff -i "$SHORT" -f flac - | cat >b.flac
    ff -i "$SHORT" -f wv - | cat >b.wv
    craft noise 150000 </dev/null >junk
    for file in a.*; do
        samples "$file" >expected
        cat junk >>"$file"
        alike "$file" expected
    done
    for file in b.*; do
        head -c 1000 junk >>"$file"
        refused "$file" 'damaged|cut'
    done
}

@test "a file that ends inside a frame, or short of its declared frames, is cut whatever follows" {
    ff -i "$SHORT" a.{mp3,aac} -write_xing 0 b.mp3 -ar 32000 a.ac3
    craft amr narrow ssssssssssssssssssssssssssssssssssssssssssssssssssssssssssss </dev/null >a.amr
    for file in [ab].*; do
        last=$(ffprobe -v error -show_entries packet=size -of default=nw=1:nk=1 "$file" | tail -n 1)
        for kept in 1 3 $((last - 1)); do
            head -c $((kept - last)) "$file" >"cut-$file"
            refused "cut-$file" cut
            printf 'TAG%-125s' Title >>"cut-$file"
            refused "cut-$file" cut
        done
    done
    head -c -$((3 * 72)) a.mp3 >short.mp3
    refused short.mp3 'samples and should have'
    head -c -1000 b.mp3 >reserved.mp3
    truncate -s +1000 reserved.mp3
    refused reserved.mp3 'cut|damaged'
    { head -c -20 b.mp3 && echo '<html><h1>502 Bad Gateway</h1></html>'; } >page.mp3
    refused page.mp3 'cut|damaged'
}

@test "bytes between frames are damage, but not a tag or a lead-in" {
    ff -i "$SHORT" -write_xing 0 -id3v2_version 0 a.mp3 "${AAC[@]}" a.aac -ar 32000 a.ac3
    for file in a.mp3 a.aac; do
        cat $file $file >twice
        samples twice >expected
        { head -c 700 /dev/zero && cat $file && printf '\nTAG%-125s' Title && ape_tag && cat $file; } >tagged
        alike tagged expected
    done
    for file in a.*; do
        { cat "$file" && head -c 600 /dev/zero && cat "$file"; } >holed
        refused holed 'damaged near byte'
        same "$(vread --salvage holed | query '.meta | has("damaged")')" true
    done
}

@test "timestamps that wander and come back put in no silence and drop no sample" {
    reference "$LONG" >expected
    stamped 1.mka 'gt(T,0)*(18*random(0)-9)*1.05'
    stamped 2.mka '15*sin(T*9)+4*random(0)'
    stamped 3.mka 'lt(mod(T+0.4,0.7),0.3)*18'
    stamped 4.mka 'if(lt(T,0.01),0,-18*lt(random(0),0.8))'
    for file in ./*.mka; do
        alike "$file" expected
        late_window "$file" 0
        same "$(vpts --format json "$file" | jq .audio.gaps)" 0
    done
}

@test "a gap that the timestamps keep is silence, among jitter too" {
    reference "$LONG" >plain
    stamped a.mka 'gt(T,0)*18*random(0)+300*gte(T,10)'
    late_window a.mka 0
    gap=$((($(wc -c <whole) - $(wc -c <plain)) / 4))
    ((gap >= 2400 && gap <= 2420))
    cmp whole <(slice plain 0 80000 && silence $gap && slice plain 80000 999999)
    vpts --info a.mka | grep -q 'A gap in the'
    stamped b.mka '300*gte(T,10)+50*gte(T,10.5)-15*gte(T,12)'
    cmp <(samples b.mka) <(slice plain 0 80000 && silence 2400 && slice plain 80000 4000 && silence 400 &&
        slice plain 84000 12000 && slice plain 96120 999999)
}

@test "in WMA and AVI no timestamp drops a sample" {
    ff -i "$LONG" plain.wma -c:a mp3 plain.avi -af 'asetpts=PTS-gte(T\,1)*0.05/TB' a.wma
    cp plain.avi a.avi
    at=$(grep -abo auds a.avi | sed 's/:.*//;q')
    overwrite a.avi $((at + 24)) '\x8c\0' # the rate of its packets: 140, for 125
    for extension in wma avi; do
        late_window a.$extension 0.01
        cmp whole <(samples plain.$extension)
    done
}
