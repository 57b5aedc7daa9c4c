#!/usr/bin/env bats
# vwrite, shardcat pack --to, and the patterns that name what they write.

load common
load videos

# A beep starts with frames 10 and 35.
BEEPS=(-f lavfi -i "aevalsrc='0.5*sin(2000*PI*t)*between(mod(t,1),0.4,0.5)':s=16000:d=1.92")

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    film a.mp4 "${BEEPS[@]}" "${H264[@]}" -crf 10
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/a.mp4" .
}

# beeps FILE: when each starts, in hundredths of a second.
beeps() {
    vread --no-video --channels 1 --sample-rate 16000 --start 0 "$1" | tensorcat --select audio --to raw | od -An -v -tf4 -w4 |
        awk '$1 > 0.15 { if (!last || NR - last > 800) printf "%s%d", last ? " " : "", NR / 160 + 0.5; last = NR }'
}

# times FILE: of its frames, in milliseconds.
times() {
    vpts "$1" | awk 'NR > 1 { printf "%s%d", (NR > 2 ? " " : ""), $3 * 1000 + 0.5 }'
}

# probe FILE STREAM ENTRIES
probe() {
    ffprobe -v error -select_streams "$2" -show_entries "stream=$3" -of csv=p=0 "$1"
}

planes() {
    ff -i "$1" -map 0:v -f rawvideo - | cksum
}

@test "vwrite: every container and codec gives back the frames, with the audio in step" {
    local way
    for way in mp4:h264 mov:h264 mkv:h264 webm:vp9 mp4:av1 mkv:ffv1; do
        vwrite --codec "${way#*:}" -o "b.${way%:*}" a.mp4
        steady "b.${way%:*}"
        same "$way $(beeps "b.${way%:*}") $(probe "b.${way%:*}" v codec_name)" "$way 40 140 ${way#*:}"
    done
    vread --audio a.mp4 | vwrite --codec hevc --short 64 -o c.mp4
    same "$(shown c.mp4) / $(beeps c.mp4)" "$(span 0 47) / 40 140"
    fails 1 'hevc needs at least 64 pixels' vwrite --codec hevc -o d.mp4 a.mp4
}

@test "vwrite: a cut counts from its first frame, and a rate plays as asked" {
    vwrite --start 0.21 --end 1.6 -o b.mp4 a.mp4
    same "$(shown b.mp4) / $(beeps b.mp4)" "$(span 6 39) / 16 116"
    vwrite --fps 2 -o c.mp4 a.mp4
    vread --fps 2 --audio a.mp4 | vwrite -o d.mp4
    same "$(shown c.mp4) / $(times c.mp4) / $(beeps c.mp4)" '0 12 25 37 / 0 500 1000 1500 / 40 140'
    same "$(shown d.mp4) / $(times d.mp4) / $(beeps d.mp4)" '0 12 25 37 / 0 500 1000 1500 / 40 140'
    vwrite --rate 10 --end 0.12 -o e.mp4 a.mp4
    same "$(times e.mp4) $(probe e.mp4 a codec_name)" '0 100 200 '
    vread --index 10,20,20,5,40 a.mp4 | vwrite -o f.mkv
    same "$(shown f.mkv) / $(times f.mkv)" '10 20 20 5 40 / 0 400 440 480 1880'
    fails 1 'y4m has one frame rate' vwrite -o g.y4m f.mkv
    fails 1 'no frame is selected' vwrite --start 9 -o g.mp4 a.mp4
    [ ! -e g.y4m ] && [ ! -e g.mp4 ]
}

@test "vwrite: a steady clip states its own rate, not the average of a file with a gap" {
    film gap.mp4 -vf 'setpts=(N+10*gte(N\,40))/25/TB' -fps_mode passthrough "${H264[@]}"
    [ "$(probe gap.mp4 v avg_frame_rate)" != 25/1 ]
    for file in clip.mp4 clip.mkv clip.y4m; do
        vwrite --end 1 -o $file gap.mp4
        same "$(probe $file v avg_frame_rate)" 25/1
    done
}

@test "vwrite: a long video is made in chunks, which leave no seam and are the same for every -j" {
    ff -stream_loop 12 -i a.mp4 -c:v copy -c:a flac long.mkv
    vwrite -j 1 -o one.mp4 long.mkv
    vwrite -j 4 -o four.mp4 long.mkv
    cmp one.mp4 four.mp4
    same "$(shown one.mp4) / $(times one.mp4)" "$(shown long.mkv) / $(times long.mkv)"
    same "$(beeps one.mp4)" "$(beeps long.mkv)"
    vread --audio --chunk 7 long.mkv | vwrite -j 3 --gop 100 -o '{stem}.mp4'
    same "$(shown long.mp4) / $(beeps long.mp4)" "$(shown long.mkv) / $(beeps long.mkv)"
    same "$(vpts --check long.mp4 one.mp4 | jq -c '[.status, .traits]' | uniq)" "$(vpts --check long.mkv | jq -c '[.status, .traits]')"
}

@test "vwrite: one file joins its inputs, whatever their audio, but not of two sizes" {
    film silent.mp4 -frames:v 10 "${H264[@]}"
    ff -i a.mp4 -c:v copy -ar 44100 -ac 2 stereo.mp4
    vwrite -j 3 -o b.mkv a.mp4 silent.mp4 stereo.mp4
    same "$(shown b.mkv) / $(beeps b.mkv)" "$(span 0 47) $(span 0 9) $(span 0 47) / 40 140 272 372"
    vread --audio a.mp4 silent.mp4 stereo.mp4 | vwrite -o c.mp4
    same "$(beeps c.mp4)" '40 140 272 372'
    fails 0 'a.mp4: warning: its audio is left out' vwrite -o d.mp4 silent.mp4 a.mp4
    vwrite --short 32 -o small.mp4 --width 32 a.mp4
    fails 1 'small.mp4: its frames are 32x24, and those before them in the file 64x48' vwrite -o e.mp4 a.mp4 small.mp4
}

@test "vwrite: media keeps its planes and tags, and RGB becomes BT.709" {
    ff -f lavfi -i color=s=64x48:d=0.08,format=yuv420p,geq=220:230:240 \
        -vf setparams=colorspace=bt470bg:range=pc -color_range pc -c:v ffv1 vivid.mkv
    vwrite --short 32 --crop 24 --flip --crf 1 -o b.mp4 vivid.mkv
    same "$(ff -i b.mp4 -f rawvideo - | od -An -v -tu1 -w1 | uniq | sed -n 1,3p | xargs)" '220 230 240'
    same "$(probe b.mp4 v color_range,color_space)" pc,smpte170m
    ff -f lavfi -i color=0x20c060:s=65x49,format=rgb24 -frames:v 1 green.png
    imgcodec decode green.png >green.stream
    fails 0 'warning: .*last row or column' vwrite --rate 1 --crf 1 -o c.mp4 green.stream
    same "$(probe c.mp4 v width,height,color_range,color_space)" 64,48,tv,bt709
    vread c.mp4 | tensorcat --to raw >c.rgb
    od -An -tu1 -N3 c.rgb | awk '($1 - 32) ^ 2 + ($2 - 192) ^ 2 + ($3 - 96) ^ 2 > 4 { exit 1 }'
    fails 1 'give --rate' vwrite -o d.mp4 green.stream
}

@test "vwrite: chroma stays on its luma through a turn, a box, a resize and a flip" {
    local options
    ff -f lavfi -i smptebars=s=160x96:d=0.04 -vf gblur=sigma=3 -pix_fmt yuv422p -qp 0 bars.mp4
    turn bars.mp4 turned.mp4
    for options in '' '--box 11,7,70,64' '--short 48 --crop 40 --flip'; do
        # shellcheck disable=SC2086 # several words
        vwrite $options --crf 1 -o b.mp4 turned.mp4 && vread $options turned.mp4 >expected
        paste <(vread b.mp4 | tensorcat --to raw | od -An -v -tu1 -w1) <(tensorcat --to raw expected | od -An -v -tu1 -w1) |
            awk '{ sum += ($1 - $2) ^ 2 } END { print sum / NR; exit sum / NR > 25 }'
    done
}

@test "vwrite: ffv1 and y4m are exact" {
    local format size
    for format in yuv420p yuv444p10le gray16le bgra; do
        ff -f lavfi -i testsrc2=s=64x48:d=0.12 -vf scale=33:17 -pix_fmt $format -c:v ffv1 in.mkv
        vwrite --codec ffv1 -o out.mkv in.mkv
        same "$format $(planes out.mkv)" "$format $(planes in.mkv)"
    done
    for size in 1:1 1:40 3:3 11:4 35:35; do
        ff -f lavfi -i testsrc2=s=64x48:d=0.12 -vf scale=$size,noise=alls=50 -pix_fmt yuv420p in.y4m
        vwrite --codec ffv1 -o out.mkv in.y4m
        same "$size $(planes out.mkv)" "$size $(planes in.y4m)"
    done
    vwrite --format y4m -o - a.mp4 | cat >b.y4m
    same "$(planes b.y4m)" "$(planes a.mp4)"
}

@test "vwrite: audio alone keeps its length, and whole samples come back exactly" {
    local name bits
    ff -i a.mp4 -vn -t 1.5 -ar 44100 -ac 2 -c:a pcm_s24le in.wav
    for name in b.wav b.flac b.opus b.mp3 b.m4a; do
        vread --chunk 0.37s in.wav | vwrite -o $name
        same "$name $(beeps $name) $(vread --sample-rate 8000 $name | query .tensors.audio.shape)" "$name 40 140 [12000,2]"
    done
    for bits in 24 16; do
        vwrite --bits $bits -o $bits.wav in.wav
        vwrite --bits $bits -o $bits.flac $bits.wav
        cmp <(ff -i $bits.wav -f s32le -) <(ff -i $bits.flac -f s32le -)
    done
    cmp <(ff -i in.wav -f s32le -) <(ff -i 24.flac -f s32le -)
    ff -f lavfi -i 'aevalsrc=2*sin(t*999):d=0.1' -c:a pcm_f32le loud.wav
    fails 0 'warning: samples beyond' vwrite -o c.wav loud.wav
    ff -f lavfi -i sine=d=0.1 -ac 4 four.wav
    vwrite -o four.opus four.wav
    same "$(probe four.opus a channels)" 4
}

@test "vwrite: each of several channels comes back in its place" {
    local count name tones=''
    for count in 1 2 3 4 5 6 7 8; do
        tones+="${tones:+|}0.0$count*sin(2*PI*t*$((count == 4 ? 50 : 300 * count)))"
        ff -f lavfi -i "aevalsrc=$tones:s=48000:d=0.5" in.wav
        for name in b.opus b.m4a; do
            vwrite -o $name in.wav
            same "$name $(vread $name | tensorcat --select audio --to raw | od -An -v -tf4 -w$((4 * count)) | awk '
                { for (i = 1; i <= NF; i++) sum[i] += $i * $i }
                END { for (i = 1; i in sum; i++) print int(100 * sqrt(2 * sum[i] / NR) + 0.5) }' | xargs)" \
                "$name $(seq -s ' ' $count)"
        done
    done
}

@test "vwrite: a file appears whole or not at all, and never over its source" {
    ff -stream_loop 12 -i a.mp4 -c copy -an long.mp4
    blank long.mp4 "$(($(packet_at long.mp4 600) + 6))" 40
    run -1 vwrite -o b.mp4 a.mp4 long.mp4
    fails 1 'long.mp4: ' vwrite -o 'out/{stem}.mp4' long.mp4 a.mp4
    vread a.mp4 >whole.stream
    head -c -100 whole.stream >cut.stream
    fails 1 cut.stream vwrite -o 'cut/{stem}.mp4' cut.stream
    fails 2 'a.mp4 is an input' vwrite -o a.mp4 a.mp4
    fails 1 'is the source of these frames' vwrite -o a.mp4 whole.stream
    fails 1 'is the source of these frames' vwrite -o '{stem}.mp4' whole.stream
    same "$(find . -name '*.mp4*' | sort | xargs)" './a.mp4 ./long.mp4 ./out/a.mp4'
    cmp a.mp4 "$BATS_FILE_TMPDIR/a.mp4"
}

@test "vwrite: misuse" {
    fails 2 'expected -o' vwrite a.mp4
    fails 2 'expected a name that ends in' vwrite -o b.xyz a.mp4
    fails 2 'webm cannot hold h264' vwrite --codec h264 -o b.webm a.mp4
    fails 2 'from 0 to 51' vwrite --crf 52 -o b.mp4 a.mp4
    fails 2 'wav holds no video' vwrite --crf 20 -o b.wav a.mp4
    fails 2 'applies to WAV and FLAC' vwrite --bits 24 -o b.mp4 a.mp4
    fails 2 'mp3 takes no --sample-rate 96000' vwrite --sample-rate 96k -o b.mp3 a.mp4
    fails 2 'cannot hold floats' vwrite --mean 0.5 -o b.mp4 a.mp4
    fails 2 'use vwrite' vread -o b.mp4 a.mp4
}

@test "patterns: a result's label, place, frame and time" {
    printf 'path,start,end,label\na.mp4,0.2,0.4,early\na.mp4,1,1.2,7\n' >t.csv
    vwrite --manifest t.csv -o 'rows/{label}/{stem}-{index:03}.mp4'
    clipsample --sampler regular-times --every 1 --interval 0.2 --frames 2 a.mp4 | vwrite -o 'clips/{i}-{seconds}.mp4'
    vread --index 7,2 a.mp4 | imgcodec encode -o 'frames/{i:02}-{index}.png'
    vread --manifest t.csv | imgcodec sheet -o 'sheets/{label}.png'
    same "$(find rows clips frames sheets -type f | sort | xargs)" \
        'clips/0-0.000.mp4 clips/1-1.000.mp4 frames/00-7.png frames/01-2.png rows/7/a@1-1.2-025.mp4 rows/early/a@0.2-0.4-005.mp4 sheets/7.png sheets/early.png'
    same "$(shown clips/1-1.000.mp4)" '25 30'
    fails 1 'no label for the name' vwrite -o 'out/{label}.mp4' a.mp4
    printf 'path,label\na.mp4,../up\n' >t.csv
    fails 1 'would lead out' vwrite --manifest t.csv -o 'out/x{label}.mp4'
}

@test "patterns: --skip-existing reads nothing that is done, and hides no clash" {
    mkdir out other
    echo kept | tee done.mp4 >out/done.mp4
    cp a.mp4 other
    fails 1 'other/a.mp4: .*already been written' vwrite --skip-existing -o 'out/{stem}.mp4' done.mp4 a.mp4 other/a.mp4
    same "$(cat out/done.mp4) $(shown out/a.mp4)" "kept $(span 0 47)"
    echo kept >out/a.mp4
    vread a.mp4 | vwrite --skip-existing -o 'out/{stem}.mp4'
    same "$(cat out/a.mp4)" kept
    fails 2 'needs a file for each input' vwrite --skip-existing -o 'out/{n}.mp4' a.mp4
}

@test "tensorcat --to wav joins the chunks of a key" {
    cp a.mp4 b.mp4
    vread --no-video a.mp4 | tensorcat --to wav >whole.wav
    vread --no-video --chunk 0.3s a.mp4 b.mp4 >chunks.stream
    tensorcat --to wav -o 'out/{stem}.wav' chunks.stream
    cmp out/a.wav whole.wav && cmp out/b.wav whole.wav
    cmp <(vread --no-video --chunk 0.3s a.mp4 | tensorcat --to wav | vread - | tensorcat --to raw) <(vread whole.wav | tensorcat --to raw)
    head -c -100 chunks.stream >cut.stream
    fails 1 cut.stream tensorcat --to wav -o 'cut/{stem}.wav' cut.stream
    same "$(ls cut)" a.wav
}

@test "pack --to: segments are cut, and each kind gets its format" {
    printf 'path,start,end,label\na.mp4,0.2,1.8,x\n' >t.csv
    shardcat pack --manifest t.csv --to mp4 -o rows.tar
    same "$(tar xvf rows.tar | xargs)" 'a@0_2-1_8.mp4 a@0_2-1_8.cls'
    same "$(shown a@*.mp4) / $(beeps a@*.mp4)" "$(span 5 44) / 20 120"
    vpts --keyframes a@*.mp4 | awk 'NR > 1 { if ($1 - last > 16) exit 1; last = $1 } END { exit last < 24 }'
    mkdir in
    cp a.mp4 in/s.left.mov
    ff -i a.mp4 in/s.wav -frames:v 1 in/s.bmp -frames:v 1 -pix_fmt gray in/s.seg.bmp
    shardcat pack --to ppm,opus,webm --as seg.bmp=mask -o kinds.tar in
    same "$(tar xvf kinds.tar | xargs)" 's.ppm s.left.webm s.seg.png s.opus'
    cmp <(imgcodec decode s.ppm | tensorcat --to raw) <(imgcodec decode in/s.bmp | tensorcat --to raw)
    same "$(beeps s.opus) / $(beeps s.left.webm)" '40 140 / 40 140'
    cp s.ppm in
    fails 1 'would both be named s.png' shardcat pack --to png -o clash.tar in
    fails 2 'at most one each' shardcat pack --to jpg,png -o x.tar in
    fails 2 'need --to mp4' shardcat pack --crf 20 -o x.tar in
}

@test "pack --to: records and the members of shards" {
    vread --chunk all --audio a.mp4 | shardcat pack --to mp4 -o records.tar -
    same "$(tar xvf records.tar)" a_mp4.video.mp4
    same "$(shown a_mp4.video.mp4) / $(beeps a_mp4.video.mp4)" "$(span 0 47) / 40 140"
    shardcat pack --to webm --fps 5 -o again.tar records.tar
    shardcat --sampler regular-indices --clips 2 --frames 2 again.tar | shardcat pack --to mp4 -o clips.tar -
    same "$(tar tf again.tar) $(tar tf clips.tar | xargs)" 'a_mp4.video.webm a_mp4.video.0.mp4 a_mp4.video.1.mp4'
}
