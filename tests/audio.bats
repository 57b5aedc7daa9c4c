#!/usr/bin/env bats
# Audio: where each sample lands, windows against the whole, mixing, and damage.

load common
load videos
load audio

@test "lossless files give their samples exactly" {
    ff -i "$SHORT" a.flac a.aiff a.sox -c:a alac a.m4a -c:a pcm_s24le a.wav -c:a flac a.ogg
    reference "$SHORT" >expected
    for file in a.*; do
        cmp <(samples "$file") expected
    done
}

@test "declared priming and padding are left out" {
    ff -i "$SHORT" a.mp3 a.ogg "${AAC[@]}" a.m4a
    reference "$SHORT" >expected
    for file in a.*; do
        same "$file $(extent "$file")" "$file 0 16000 1"
        floatcmp 0.06 <(samples --start 0.25 --end 1.75 "$file") <(slice expected 2000 12000)
    done
}

@test "Opus made from another rate loses all its priming, in Matroska as in Ogg" {
    ff -i "$SHORT" "${OPUS[@]}" a.opus "${OPUS[@]}" a.webm
    same "$(extent a.webm)" "0 96000 1"
    cmp <(samples a.webm) <(samples a.opus)
}

@test "a late window of an audio file is that slice of the whole" {
    ff -i "$LONG" a.flac a.mp3 a.ogg "${AAC[@]}" a.m4a "${AAC[@]}" a.aac -c:a adpcm_ms a.wav
    for file in "$LONG" a.*; do
        late_window "$file"
    done
}

@test "a late window ends where the whole does: padded Opus, a short ALAC packet, WMA's held frame" {
    ff -i "$LONG" "${OPUS[@]}" a.webm -c:a alac a.mka a.wma
    for file in a.*; do
        late_window "$file"
    done
}

@test "joined MP3 files and chained Ogg streams play on, and can be entered after the join" {
    ff -i "$LONG" -t 12 a.mp3 -t 12 a.ogg -t 12 -q:a 8 b.ogg -t 12 "${OPUS[@]}" a.opus
    cat a.mp3 a.mp3 >joined.mp3
    cat a.ogg b.ogg >joined.ogg
    cat a.opus a.opus >joined.opus
    for file in joined.*; do
        late_window "$file"
    done
}

@test "going back gives the same audio in every container" {
    film v.mp4 "${H264[@]}"
    ff -i v.mp4 -i "$SHORT" -c:v copy "${AAC[@]}" a.mp4 -c:v copy "${AAC[@]}" a.flv -c:v copy -c:a mp2 -ar 16000 a.ts \
        -c:v copy -c:a libvorbis a.mkv -c:a mp3 a.avi -c:a libvorbis a.ogv
    for file in a.*; do
        going_back "$file"
    done
}

@test "going back tells apart packets that share a position and a size" {
    film a.wmv -i "$SHORT" -c:a wmav2 -b:a 32k
    going_back a.wmv 0.01 # WMA draws noise
}

@test "going back in ADPCM that carries its predictor is exact" {
    film a.mov -i "$SHORT" "${H264[@]}" -c:a adpcm_ima_qt
    going_back a.mov 0
}

@test "each frame brings the samples that play during it, whatever the jobs, on a pipe too" {
    film a.mkv -i "$SHORT" "${H264[@]}" -c:a flac
    cmp <(samples --audio -j 1 a.mkv) <(slice <(reference "$SHORT") 0 $((FRAMES * 320)))
    cmp <(vread --audio -j 1 --sample-rate 11025 a.mkv) <(vread --audio -j 4 --sample-rate 11025 a.mkv)
    cmp <(samples --audio --chunk 7 a.mkv) <(piped a.mkv samples --audio)
}

@test "audio that starts late is silent beside the first frames, and alone keeps the video's zero" {
    film a.mkv -itsoffset 0.5 -i "$SHORT" "${H264[@]}" -c:a pcm_s16le
    same "$(extent a.mkv)" "0.5 16000 1"
    cmp <(samples --audio --end 1 a.mkv) <(silence 4000 && slice <(reference "$SHORT") 0 4000)
}

@test "a gap is silence and an overlap is dropped" {
    reference "$SHORT" >plain
    ff -i "$SHORT" -af 'asetnsamples=800,asetpts=PTS+gte(T\,1)*0.25/TB' -c:a pcm_s16le gap.mka \
        -af 'asetnsamples=800,asetpts=PTS-gte(T\,1)*0.05/TB' -c:a pcm_s16le overlap.mka
    cmp <(samples gap.mka) <(slice plain 0 8000 && silence 2000 && slice plain 8000 8000)
    cmp <(samples overlap.mka) <(slice plain 0 8000 && slice plain 8400 7600)
}

@test "timestamps rounded to milliseconds are neither gaps nor overlaps" {
    ff -i "$SHORT" -ar 44100 -c:a alac a.mka -ar 44100 a.wav
    ff -i a.mka -c copy a.m4a
    cmp <(samples a.mka) <(samples a.wav)
    cmp <(samples --end 1.9 a.m4a) <(samples --end 1.9 a.wav)
}

@test "an edit list hides audio as it hides frames" {
    film whole.mov -i "$SHORT" "${H264[@]}" -c:a alac
    ff -ss 0.6 -i whole.mov -c copy a.mov
    cmp <(samples --audio --end 1 a.mov) <(slice <(reference "$SHORT") 4800 8000)
}

@test "after a join in a transport stream the audio keeps its place beside the frames" {
    film a.ts -t 1.8 -i "$SHORT" "${H264[@]}" -c:a mp2 -ar 16000
    cat a.ts a.ts >joined.ts
    floatcmp 0.001 <(samples --audio --index $((FRAMES + 10)):$((FRAMES + 30)) joined.ts) \
        <(samples --audio --index 10:30 a.ts)
}

@test "chunks and windows tile, resampled or not" {
    same "$(extent --chunk 0.75s "$SHORT")" "0 6000 1|0.75 6000 1|1.5 4000 1"
    same "$(extent --start 1.5 --end 9 "$SHORT")" "1.5 4000 1"
    for rate in 8000 11025 3001; do
        samples --sample-rate $rate "$SHORT" >whole
        same "$(wc -c <whole)" $((2 * rate * 4))
        floatcmp 0.001 whole <(samples --sample-rate $rate --chunk 0.3s "$SHORT")
        floatcmp 0.001 whole <(samples --sample-rate $rate --end 0.777 "$SHORT" &&
            samples --sample-rate $rate --start 0.777 "$SHORT")
    done
}

@test "resampling shifts nothing in time" {
    ff -f lavfi -i 'aevalsrc=0.4*sin(2*PI*(200+9*t)*t):s=22050:d=2' -f f32le expected
    floatcmp 0.001 <(samples --sample-rate 22050 --start 0.2 --end 1.8 "$SHORT") <(slice expected 4410 35280)
}

@test "a downmix keeps the level, from any number of channels" {
    ff -f lavfi -i 'aevalsrc=0.5|0.25:s=8000:d=0.01' stereo.wav
    same "$(samples --channels 1 stereo.wav | od -An -v -f -w4 | uniq | xargs)" 0.375
    same "$(samples --channels 2 "$SHORT" | od -An -v -f -w8 | awk '$1 != $2')" ""
    local levels='0.25|0.25' outputs=() count
    for count in 3 4 5 6 7 8; do
        levels+='|0.25'
        outputs+=(-filter_complex "aevalsrc=$levels:s=8000:d=0.01[c$count]" -map "[c$count]" "$count.wav")
    done
    ff "${outputs[@]}"
    same "$(vread ./?.wav | query '.tensors.audio.shape[1]' | xargs)" "$(span 3 8)"
    same "$(samples --channels 2 ./?.wav | od -An -v -f -w4 | awk '{ printf "%.4f\n", $1 }' | uniq)" 0.2500
}

@test "channels without places are all heard in a downmix" {
    /usr/bin/python3 -IS -c 'import wave
with wave.open("mics.wav", "wb") as w:
    w.setparams((8, 2, 8000, 0, "NONE", ""))
    w.writeframes((bytes(6) + b"\0\x40" + bytes(8)) * 10)'
    same "$(samples --channels 1 mics.wav | od -An -v -f -w4 | uniq | xargs)" 0.0625
}

@test "audio comes from the video's own programme" {
    ff -f lavfi -i testsrc2=s=32x32:d=0.4 -f lavfi -i sine=r=48000:d=0.4 -f lavfi -i sine=r=32000:d=0.4 \
        -map 0 -map 1 -map 0 -map 2 -program st=0:st=1 -program st=2:st=3 a.ts
    same "$(for n in 0 2; do vread --stream $n --audio --chunk all a.ts; done | query '.meta["audio:sample_rate"]' | xargs)" \
        '48000 32000'
}

@test "Opus in WebM starts where its muxer put it" {
    # The first packet is at -7 ms, for the samples that are dropped. FFmpeg 5 also puts the video 7 ms late.
    for delay in 0 0.04; do
        ff -itsoffset $delay -f lavfi -i testsrc2=s=32x32:d=0.4 -f lavfi -i sine=r=48000:d=0.4 -cpu-used 8 a.webm
        same "$(vpts --format json a.webm | jq '.audio.offset + 0')" \
            "$(ffprobe -v error -show_entries stream=start_pts -of json a.webm | jq '.streams | (.[1].start_pts + 7 - .[0].start_pts) / 1000')"
    done
}

@test "--audio-pts-range is inclusive, and --stream names a track" {
    same "$(extent --audio-pts-range 800:1599 "$SHORT")" "0.1 800 1"
    same "$(extent --audio-pts-range 1:-1 --audio-timebase 1/2 "$SHORT")" "0.5 12000 1"
    film a.mkv -i "$SHORT" -map 0 -map 1 -map 1 "${H264[@]}" -c:a flac -ac:a:1 2
    same "$(extent --stream 1 a.mkv) $(extent --stream 2 a.mkv)" "0 16000 1 0 16000 2"
}

@test "each clip has its own audio" {
    film a.mkv -i "$SHORT" "${H264[@]}" -c:a flac
    clipsample --audio --clips 2 --frames 2 a.mkv >clips
    same "$(query '[.tensors.audio.shape, .tensors["audio:start_seconds"].value]' <clips)" '[[2,7680,1],[0,0.96]]'
    cmp <(tensorcat --select audio --to raw clips) <(slice <(reference "$SHORT") 0 15360)
}

@test "--to wav writes what ffmpeg reads back" {
    vread --channels 2 "$SHORT" | tensorcat --to wav >a.wav
    cmp <(reference a.wav) <(samples --channels 2 "$SHORT")
}

@test "a file without audio gives its frames, unless audio is all that is asked for" {
    film a.mp4 "${H264[@]}"
    cmp <(vread --audio a.mp4) <(vread a.mp4)
    fails 1 'a.mp4: it has no audio' vread --no-video a.mp4
    fails 2 'sample-rate' vread --sample-rate 0 "$SHORT"
    fails 2 'channels' vread --channels 99 "$SHORT"
}

@test "an audio file that is cut is an error" {
    ff -i "$SHORT" a.wav a.aiff a.sox a.au a.w64 a.flac a.mp3 a.ogg a.wma a.aac a.m4a a.opus \
        -rf64 always a.rf64.wav -write_xing 0 a.unsized.mp3
    vread a.* >/dev/null
    for file in a.*; do
        truncate -s -1000 "$file"
        fails 1 "^vread: $file: " vread "$file"
    done
}

@test "a compressed file with a stretch of zeros is an error" {
    ff -i "$LONG" -t 6 a.flac -t 6 a.mp3 -t 6 a.ogg -t 6 "${AAC[@]}" a.m4a
    for file in a.*; do
        head -c 600 /dev/zero | overwrite "$file" $(($(wc -c <"$file") * 3 / 4))
        fails 1 "^vread: $file: .*damaged" vread "$file"
    done
}

@test "a length left unknown by a streaming writer is not damage" {
    reference "$SHORT" >expected
    for format in wav flac sox au; do
        ff -i "$SHORT" -f $format - | cat >streamed
        samples streamed | cmp - expected
        piped streamed samples | cmp - expected
    done
    ff -i "$SHORT" -f mp3 - | samples - >heard
    (($(wc -c <heard) >= $(wc -c <expected)))
}

@test "tags after the audio, and a cover before it, change nothing" {
    ff -i "$SHORT" a.flac a.mp3 a.aac
    for file in a.*; do
        samples "$file" >expected
        { cat "$file" && printf 'TAG%-125s' Title; } >id3
        { cat "$file" && ape_tag && printf 'TAG%-125s' Title; } >ape
        samples id3 | cmp - expected
        samples ape | cmp - expected
        piped id3 samples | cmp - expected
    done
    ff -i a.mp3 -f lavfi -i color=s=16x16:d=0.04 -map 0 -map 1 -c:a copy -c:v png -disposition:v attached_pic cover.mp3
    same "$(extent cover.mp3)" "0 16000 1"
    same "$(vread cover.mp3 | query '.tensors | has("video")')" false
}

@test "stray bytes after the stated length are not damage, but a flaw in the last frame is" {
    ff -i "$LONG" a.flac a.mp3
    for file in a.*; do
        { cat "$file" && head -c 300 /dev/zero; } >"padded.$file"
        late_window "padded.$file"
        samples "$file" | cmp - whole
    done
    printf 'xx' | overwrite a.flac $(($(wc -c <a.flac) - 2))
    fails 1 'damaged' vread a.flac
}

@test "empty Vorbis packets take no time" {
    film a.ogv -i "$SHORT" -c:v libtheora -c:a libvorbis
    python3 - <<'PYTHON'
data = open("a.ogv", "rb").read()
serial = data[data.rindex(b"OggS", 0, data.index(b"\1vorbis")) + 14 :][:4]
pages = [b"OggS" + page for page in data.split(b"OggS")[1:]]
at = [i for i, page in enumerate(pages) if page[14:18] == serial][2]
page = bytearray(pages[at])
page[22:30] = bytes([0, 0, 0, 0, page[26] + 150]) + page[27:30] + bytes(150)
crc = 0
for byte in page:
    crc ^= byte << 24
    for _ in range(8):
        crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
page[22:26] = crc.to_bytes(4, "little")
pages[at] = page
open("b.ogv", "wb").write(b"".join(pages))
PYTHON
    same "$(vpts --format json b.ogv | jq '.audio.offset + 0') $(piped b.ogv vpts --format json | jq '.audio.offset + 0')" '0 0'
}
