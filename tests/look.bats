#!/usr/bin/env bats
# vpts's columns, summary, streams and traits, and the choice of an audio stream.

load common
load videos

# A video, then a tone at 8000 Hz in French, one at 16000 Hz that is the default, and subtitles.
make_dubbed() {
    printf '1\n00:00:00,000 --> 00:00:01,000\nHello\n' >words.srt
    film dubbed.mkv -f lavfi -i sine=d=1.92:r=8000 -f lavfi -i sine=d=1.92:r=16000 -i words.srt \
        -map 0 -map 1 -map 2 -map 3 "${H264[@]}" -c:a flac -metadata:s:1 language=fre -metadata:s:2 title=$'a\tb' \
        -disposition:0 default -disposition:1 0 -disposition:2 default -disposition:3 0
}

@test "the columns of packets are ffprobe's, in the order shown and for every -j" {
    film a.mp4 "${OPEN_H264[@]}" -s 640x480 -preset ultrafast -bf 3
    film a.ts -c:v mpeg2video "${MPEG[@]}"
    for file in a.mp4 a.ts; do
        vpts -j 3 --columns pts,dts,bytes,offset,type $file >table
        same "$(tail -n +2 table | cut -f 1-4)" "$(ffprobe -v error -show_entries packet=pts,dts,size,pos -of json $file |
            jq -r '.packets | sort_by(.pts)[] | [.pts, .dts, .size, .pos] | @tsv')"
        same "$(tail -n +2 table | cut -f 5)" "$(ffprobe -v error -show_entries frame=pict_type -of json $file |
            jq -r '.frames[].pict_type')"
        piped $file vpts -j 1 --columns pts,dts,bytes,offset,type | cmp - table
    done
    same "$(vpts --keyframes --columns type,file,index a.ts | sed -n 1,3p)" $'type\tfile\tindex\nI\ta.ts\t0\nI\ta.ts\t12'
}

@test "only the type needs frames to be decoded" {
    film a.mp4 "${H264[@]}"
    blank a.mp4 $(($(packet_at a.mp4 24) + 8)) 100
    same "$(vpts --columns dts,bytes,offset a.mp4 | wc -l)" 49
    fails 1 'a.mp4: damaged near frame' vpts --columns type a.mp4
    vpts --salvage --columns type a.mp4 | grep -q B
}

@test "options that disagree are misuse" {
    fails 2 "no column 'weight'; expected some of file,index," vpts --columns index,weight a.mp4
    fails 2 'pts is named twice' vpts --columns pts,pts a.mp4
    fails 2 'only one of --check, --summary' vpts --summary --streams a.mp4
    fails 2 'summary lists no frames' vpts --summary --columns pts a.mp4
    fails 2 'summary takes no --format json' vpts --summary --format json a.mp4
    fails 2 'columns applies to' vpts --format tensor --columns pts a.mp4
    fails 2 'audio-stream applies to' vpts --audio-stream 1 a.mp4
    fails 2 'streams reads only the headers' vpts --streams --stream 1 a.mp4
}

@test "the summary has a row for each input, with the audit's traits" {
    mkdir all
    film all/a.mkv -f lavfi -i sine=d=1:r=8000 "${H264[@]}" -c:a flac -flags +ilme+ildct -vf setsar=4/3
    film all/b.mp4 "${H264[@]}" -vf setsar=1001/1000:max=2000
    film all/c.mp4 -f lavfi -i sine=d=1.92:r=16000 -af 'asetpts=PTS*1.1' -c:a pcm_s16le -f matroska
    ff -f lavfi -i sine=d=2:r=8000 all/d.flac
    vpts --summary all | tr '\t' '|' >table
    same "$(cat table)" "file|duration|frames|fps|width|height|codec|sample_rate|channels|traits
all/a.mkv|1.920000|48|25|64|48|h264|8000|1|interlaced,anamorphic,short-sound
all/b.mp4|1.920000|48|25|64|48|h264|||
all/c.mp4|1.920000|48|25|64|48|h264|16000|1|wrong-extension,drift
all/d.flac|2.000000|0||||flac|8000|1|"
    same "$(vpts --check all | jq -r '.traits | join(",")')" "$(tail -n +2 table | cut -d '|' -f 10)"
}

@test "each stream has a row, in a file of any kind of them" {
    make_dubbed
    ff -i words.srt words.mkv
    same "$(vpts --streams dubbed.mkv words.mkv | tr '\t' '|' | sed 's/subrip|/text|/; s/ass|/text|/' | cut -d '|' -f 1-5,7)" \
        'file|stream|kind|codec|language|detail
dubbed.mkv|0|video|h264||64x48, yuv420p, 25 fps
dubbed.mkv|1|audio|flac|fre|8000 Hz, 1 channel
dubbed.mkv|2|audio|flac||16000 Hz, 1 channel, a\tb
dubbed.mkv|3|subtitle|text||
words.mkv|0|subtitle|text||'
    same "$(piped dubbed.mkv vpts --streams | cut -f 6 | xargs)" "default 1 0 1 0"
}

@test "the rate and the bitrate are measured, and tags are passed on" {
    film a.mov "${H264[@]}" -vf 'select=not(between(n\,5\,7)+eq(n\,20))' -fps_mode passthrough \
        -timecode 01:02:03:04 -metadata creation_time=2021-03-04T05:06:07Z
    vpts --format json a.mov >line
    same "$(jq -c '[.stream, .measured_fps + 0, .dropped_frames, .field_order, .pixel_format, .timecode, .creation_time[:19]]' line)" \
        '[0,25,4,"progressive","yuv420p","01:02:03:04","2021-03-04T05:06:07"]'
    same "$(jq '.bitrate * .duration / 8 | round' line)" "$(vpts --columns bytes a.mov | awk '{ n += $1 } END { print n }')"
    film one.mp4 -frames:v 1
    same "$(vpts --format json one.mp4 | jq -c '[.measured_fps, .timecode, .creation_time]')" '[null,null,null]'
}

@test "--audio-stream chooses the audio in every tool" {
    make_dubbed
    ff -f lavfi -i sine=d=1:r=4000 dubbed.flac
    tar -cf a.tar dubbed.mkv dubbed.flac
    rates() { query '[.meta | to_entries[] | select(.key | endswith(":sample_rate")).value] | join(" ")' | uniq; }
    same "$(vread --audio dubbed.mkv | rates)" 16000
    same "$(piped dubbed.mkv vread --audio --audio-stream 1 | rates)" 8000
    same "$(vread --no-video --audio-stream 1 dubbed.mkv | rates)" 8000
    same "$(clipsample --audio --audio-stream 1 dubbed.mkv | rates)" 8000
    same "$(shardcat --audio --audio-stream 1 a.tar | rates)" "8000 4000"
    vwrite --audio-stream 1 -o a.wav dubbed.mkv
    same "$(vread a.wav | rates)" 8000
    shardcat pack --to mp4,flac --audio-stream 1 -o b.tar a.tar
    same "$(shardcat --audio b.tar | rates)" "8000 4000"
    same "$(vpts --check --audio-stream 1 dubbed.mkv | jq .audio.sample_rate)" 8000
    vpts --audio --audio-stream 1 --columns bytes dubbed.mkv | cmp - <(vpts --audio --stream 1 --columns bytes dubbed.mkv)
    fails 1 'dubbed.mkv: stream 3 is subtitle, not audio' vread --audio --audio-stream 3 dubbed.mkv
    fails 1 'dubbed.mkv: no stream 4' vpts --summary --audio-stream 4 dubbed.mkv
}
