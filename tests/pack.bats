#!/usr/bin/env bats
# shardcat pack, judged by what Python's tarfile, zipfile and pickle read back.
# shellcheck disable=SC2016 # $tensor is a key in JSON

load common

# put NAME=TEXT...: these files, in folders as needed.
put() {
    local word
    for word; do
        mkdir -p "$(dirname "${word%%=*}")"
        printf %s "${word#*=}" >"${word%%=*}"
    done
}

# members SHARD...: NAME=TEXT for each member, with a bar between shards.
members() {
    /usr/bin/python3 -IS -c '
import os, sys, tarfile
print("|".join(" ".join(m.name + "=" + os.fsdecode(tar.extractfile(m).read()) for m in tar)
               for tar in map(tarfile.open, sys.argv[1:])))' "$@"
}

# says STATUS PATTERN COMMAND...: it exits so, and some line of its standard error matches.
says() {
    local got=0
    "${@:3}" >/dev/null 2>.err || got=$?
    cat .err >&2
    same "exit $got" "exit $1"
    grep -Eq -- "$2" .err
}

# labelled TABLE: what pack makes of the folder `in` with the table that printf makes of this.
labelled() {
    # shellcheck disable=SC2059 # the table has escapes
    printf "$1" | shardcat pack --labels - -o out.tar in >/dev/null
    members out.tar
}

numbered() {
    local n
    for n in $(seq -w 0 "$1"); do put "in/$n.txt=$n"; done
}

picture() {
    ff -f lavfi -i testsrc2=s=120x90 -frames:v 1 "$@"
}

teardown() {
    [ -z "${BACKGROUND-}" ] || kill "$BACKGROUND" 2>/dev/null || true
}

@test "pack: a folder becomes shards and an index, less what a reader would pass over" {
    put in/b.txt=B in/a.txt=A in/a.cls=1 in/sub/c.txt= in/.hidden.txt=x in/__MACOSX/d.txt=x in/README=x
    says 0 'without an extension.*README' shardcat pack --max-count 2 -o 'out/s-%02d.tar' in/
    same "$(members out/s-0{0,1}.tar)" 'a.cls=1 a.txt=A b.txt=B|sub/c.txt='
    same "$(jq -c '[.wids_version, .shardlist]' out/s-index.json)" \
        '[1,[{"url":"s-00.tar","nsamples":2,"filesize":4096},{"url":"s-01.tar","nsamples":1,"filesize":1536}]]'
    same "$(shardcat pack --max-count 2 -o '{n}/s.tar' in)" $'0/s.tar\n1/s.tar'
    same "$(jq -r '.shardlist[1].url' index.json)" 1/s.tar
}

@test "pack: every packaging reads back, and has the same bytes in any zone, locale and -j" {
    local long ending
    long=$(printf 'n%.0s' {1..150})
    put "in/$long.txt=1" 'in/é 猫.txt=2' $'in/caf\xe9.txt=3'
    for ending in tar tgz tar.gz tar.bz2 tar.xz tar.zst; do
        TZ=UTC-14 LC_ALL=C shardcat pack -j 1 -o "a.$ending" in
        touch -d 2001-01-01 in/*
        TZ=UTC+12 LC_ALL=C.UTF-8 shardcat pack -j 4 -o "b.$ending" in
        cmp "a.$ending" "b.$ending"
        mkdir "$ending"
        tar -xf "a.$ending" -C "$ending"
        diff -r in "$ending"
    done
    zstd -t a.tar.zst
    xz -t a.tar.xz
    bzip2 -t a.tar.bz2
    gzip -t a.tgz
    same "$(od -An -tu4 -j4 -N4 a.tgz | tr -d ' ')" 0 # gzip's time timestamp
    shardcat pack -o - in | cmp - a.tar
    rm in/caf*
    TZ=UTC-14 shardcat pack -o a.zip in
    TZ=UTC+12 shardcat pack -o b.zip in
    cmp a.zip b.zip
    PYTHONUTF8=1 /usr/bin/python3 -m zipfile -e a.zip zip
    diff -r in zip
}

@test "pack: scattered members are regrouped, from files, pipes, commands and URLs" {
    put x/a.txt=A x/b.txt=B x/a.cls=1 x/b.cls=2 y/a.json=3
    ln x/a.txt x/c.txt
    tar -cf in.tar -C x ./a.txt b.txt a.cls b.cls c.txt
    tar -czf in.tgz -C x a.txt b.txt a.cls b.cls --hard-dereference c.txt
    unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
    mkfifo port
    serve >port 2>log 3>&- &
    BACKGROUND=$!
    for input in in.tar in.tgz - 'pipe:cat in.tgz' "http://127.0.0.1:$(head -n 1 port)/in.tar"; do
        shardcat pack -o out.tar "$input" y < <(cat in.tgz)
        same "$(members out.tar)" 'a.txt=A a.cls=1 a.json=3 b.txt=B b.cls=2 c.txt=A'
        rm out.tar
    done
}

@test "pack: single files are named by their paths, and no name leads outside" {
    put x/a.txt=A x/a.xml='<a/>' x/deep/b.npy=B
    cd x/deep
    printf '../a.xml\n./b.npy\n' | shardcat pack -o ../../out.tar ../a.txt --files-from -
    same "$(members ../../out.tar)" 'a.txt=A a.xml=<a/> b.npy=B'
}

@test "pack: --max-size is exact, and a name without a number must hold everything" {
    numbered 9
    put "in/5.$(printf 'f%.0s' {1..99})=long name"
    head -c 9000 /dev/zero >in/7.bin
    shardcat pack --max-size 4096 -o 's%d.tar' in
    same "$(stat -c %s s?.tar | xargs)" '4096 3072 4096 2048 11776 3072'
    fails 1 'one.tar: .*more than one shard' shardcat pack --max-count 4 -o one.tar in
    [ ! -e one.tar ]
}

@test "pack: a member too large to hold is copied as it is written" {
    mkdir in
    truncate -s 200M in/a.mp4
    seq 1000000 >in/b.bin
    capped 128 shardcat pack -j 1 -o - in | tar -xOf - | cmp - <(cat in/*)
}

@test "pack: many files and archives need few descriptors" {
    put in/{100..299}.txt=x
    shardcat pack --max-count 1 -o 'one/%03d.tar' in >/dev/null
    (ulimit -n 20 && shardcat pack -j 4 --shuffle -o all.tar one/*.tar)
    same "$(tar -tf all.tar | sort)" "$(ls in)"
}

@test "pack: --shuffle permutes by the seed, and parts cover every sample once" {
    numbered 19
    shardcat pack --shuffle -o a.tar in
    shardcat pack --shuffle --seed 0 -o b.tar in
    shardcat pack --shuffle --seed 1 -o c.tar in
    cmp a.tar b.tar
    [ "$(tar -tf a.tar)" != "$(tar -tf c.tar)" ]
    [ "$(tar -tf a.tar)" != "$(ls in)" ]
    shardcat pack --shuffle --part 0/2 -o p0.tar in
    shardcat pack --shuffle --part 1/2 -o p1.tar in
    same "$(paste -d '\n' <(tar -tf p0.tar) <(tar -tf p1.tar))" "$(tar -tf a.tar)"
    shardcat pack --part 1/2 -o q.tar p0.tar p1.tar
    cmp q.tar p1.tar
}

@test "pack: a dot that joins separate samples is a warning" {
    put a/cat.1.jpg= a/cat.2.jpg= b/{x,y}.{jpg,seg.png,left.png,0.npy,1.npy}= 'c/Dr. No.png=' 'c/Dr. Who.png='
    says 0 'cat.1.jpg and cat.2.jpg are one sample' shardcat pack -o a.tar a
    put d/{cat,dog}.{0,1,2}.jpg=
    says 0 'cat.0.jpg and cat.1.jpg are one sample .2 such' shardcat pack -o d.tar d
    says 0 'Dr. No.png and Dr. Who.png' shardcat pack -o c.tar c
    same "$(shardcat pack -o b.tar b 2>&1)" b.tar
}

@test "pack: a label table reads the same however it was saved" {
    local table
    put in/a.jpg=A 'in/sub/b, c.jpg=B' in/unlisted.jpg=
    for table in 'a.jpg,3\n"sub/b, c.jpg",12' 'a.jpg 3\nsub/b, c.jpg  12 \n' './a.jpg\t3\rsub/b, c.jpg\t12\r' \
        '\xef\xbb\xbfPets, 2024;;\r\n;;\r\nDatei;Klasse;\r\na.jpg;3,0;\r\nsub\\b, c.jpg;12;\r\nTotal;2;\r\n' \
        '3,a.jpg\n1.2E+01,"sub/b, c.jpg"' ',label,file\n0,3,a.jpg\n1,12,"sub/b, c.jpg"' \
        'Filename,width,Label\na,9,3.0\n"sub/b, c",9,12.0\n' '{"file":"a.jpg","n":1,"label":3}\n{"label":12,"file":"sub/b, c.jpg"}' \
        'Labels, 2024\na.jpg,3\n"sub/b, c.jpg",12' 'class,id\n3,a\n12,"sub/b, c"' ',id,y\n0,a.jpg,3\n1,"sub/b, c.jpg",12' \
        'a.jpg|3\nsub/b, c.jpg|12' "$PWD/in/a.jpg 3\n$PWD/in/sub/b, c.jpg 12"; do
        same "$(labelled "$table")" 'a.jpg=A a.cls=3 sub/b, c.jpg=B sub/b, c.cls=12'
    done
}

@test "pack: among more than two columns, those of the name and the label are asked for" {
    local table
    put in/0.jpg=A in/1.jpg=B
    for table in 'id,y,file\n0,1,0.jpg\n1,0,1.jpg' '0,0.jpg,1\n1,1.jpg,0' 'id,width,breed\n0,9,\n1,9,pug' \
        '{"f":"0.jpg","w":9,"label":1}\n{"f":"1.jpg","w":9}'; do
        printf '%b' "$table" >t.csv
        fails 1 "which of '.*', '.*', '.*' are the name and the label.*--column path=" shardcat pack --labels t.csv -o out.tar in
    done
    printf 'id,y,file\n0,1,0.jpg\n1,0,1.jpg' >t.csv
    shardcat pack --labels t.csv --column label=y -o out.tar in
    same "$(members out.tar)" '0.jpg=A 0.cls=1 1.jpg=B 1.cls=0'
    printf '7,1,x\n8,0,y' >t.csv
    shardcat pack --labels t.csv --column 'path={2}.jpg' --column label=1 -o out.tar in
    same "$(members out.tar)" '0.jpg=A 0.cls=8 1.jpg=B 1.cls=7'
    fails 2 'no use for --column start' shardcat pack --labels t.csv --column start=1 -o out.tar in
}

@test "pack: row numbers and labels do not pass for the names of numbered files" {
    local table
    put in/0.jpg=A in/1.jpg=B
    for table in ',id,label\n0,1,0\n1,0,1' '"","id","y"\n"1",1,0\n"2",0,1' ',file,y\n0,0.jpg,1\n1,1.jpg,0' 'label,id\n1,0\n0,1'; do
        same "$(labelled "$table")" '0.jpg=A 0.cls=1 1.jpg=B 1.cls=0'
    done
    printf ',label,width\n0,1,9\n1,0,9' >t.csv
    fails 1 'no row has a member' shardcat pack --labels t.csv -o out.tar in
}

@test "pack: --classes fixes the numbers, and a word that it lacks costs its sample" {
    put in/bee/1.jpg=A in/cat/2.jpg=B in/yak/3.jpg=C $'classes.txt=cat\nant\nbee'
    says 1 "lacks the label 'yak'" shardcat pack --label-by-folder --classes classes.txt -o out.tar in
    same "$(members out.tar)" 'bee/1.jpg=A bee/1.cls=2 cat/2.jpg=B cat/2.cls=0'
    put $'t.csv=cat/2,bee'
    shardcat pack --labels t.csv --classes out-index.json -o other.tar in
    same "$(members other.tar) $(jq -c .classes other-index.json)" 'cat/2.jpg=B cat/2.cls=2 ["cat","ant","bee"]'
}

@test "pack: a manifest's row is a sample, with its label, text and other columns" {
    put set/v1.2/a.b.JPG=A set/c.wav=C $'set/t.csv=path,key,label,said,n\nv1.2/a.b.JPG,,pug,hello,1\nc.wav,own.key,manx,,2'
    shardcat pack --manifest set/t.csv --column text=said -o out.tar
    same "$(members out.tar)" 'v1.2/a_b.jpg=A v1.2/a_b.txt=hello v1.2/a_b.json={"n":"1"} v1.2/a_b.cls=1 own_key.wav=C own_key.txt= own_key.json={"n":"2"} own_key.cls=0'
    put $'t.csv=path,key\nset/c.wav,k\nset/v1.2/a.b.JPG,k' $'cut.csv=path,start\nset/c.wav,1'
    says 1 'line 3: .*its key, k, is also that of .*line 2' shardcat pack --manifest t.csv -o twice.tar
    same "$(members twice.tar)" k.wav=C
    fails 2 'line 2: .*segment needs --to' shardcat pack --manifest cut.csv -o cut.tar
}

@test "pack: a gzipped shard is one member, with the same bytes on any number of cores" {
    mkdir in
    seq 1500000 >in/a.txt
    shardcat pack -j 1 -o one.tar.gz in
    shardcat pack -j 3 -o three.tar.gz in
    cmp one.tar.gz three.tar.gz
    /usr/bin/python3 -c 'import sys, zlib
member = zlib.decompressobj(31)
sys.stdout.buffer.write(member.decompress(open("one.tar.gz", "rb").read()))
assert member.eof and not member.unused_data' | tar xO | cmp - in/a.txt
}

@test "pack: a repeated header, a total and a missing label make no class" {
    put in/{a,b}.jpg=
    labelled 'id,label\ngone,ant\na,cat\nid,label\nb,dog\nTotal,3'
    same "$(jq -c .classes out-index.json)" '["ant","cat","dog"]'
    put $'t.jsonl={"file":"a.jpg","w":9,"label":1}\n{"file":"b.jpg","w":9}'
    says 1 'line 2: b.jpg: the row has no label' shardcat pack --labels t.jsonl -o out.tar in
    put $'first.csv=n,file,species\n1,a.jpg,\n2,b.jpg,dog' $'comma.csv=file,label\na.jpg,tench, Tinca\nb.jpg,dog'
    says 1 'line 2: a.jpg: the row has no label' shardcat pack --labels first.csv --column label=species -o out.tar in
    says 1 'line 2: a.jpg: it has more cells' shardcat pack --labels comma.csv -o out.tar in
}

@test "pack: words are numbered, counting those of absent files" {
    put in/a.jpg=A in/b.jpg=B in/b.cls=old
    same "$(labelled 'file,label\na.jpg,dog\ngone.jpg,ant\nb.jpg,"c ""t"""\n' 2>err)" 'a.jpg=A a.cls=2 b.jpg=B b.cls=1'
    same "$(jq -c .classes out-index.json)" '["ant","c \"t\"","dog"]'
    grep -q 'line 3: no member is named gone.jpg' err
    grep -q 'replace the cls members' err
    labelled 'a.jpg,7\nb.jpg,N/A\n' 2>&1 | grep "'N/A' is not a whole number"
    labelled 'a.jpg,dog\nb.jpg,Dog.\n' 2>&1 | grep "'Dog.' and 'dog' are taken as two"
}

@test "pack: bad rows cost their samples, and a table that matches nothing writes nothing" {
    put in/{a,b,c}.jpg=x $'bad.csv=a.jpg,1\nb.jpg,\nc.jpg,1\nc.jpg,2' none.csv=other/a.jpg,1 $'latin.csv=\xe9.jpg,1'
    says 1 'bad.csv: line 2: b.jpg: the row has no label' shardcat pack --labels bad.csv -o out.tar in
    grep -q 'line 4: c.jpg: an earlier row' .err
    same "$(members out.tar)" 'a.jpg=x a.cls=1'
    fails 1 "none.csv: .*'other/a.jpg'.*like 'a.jpg'" shardcat pack --on-error skip --labels none.csv -o no.tar in
    fails 1 'latin.csv: .*UTF-8' shardcat pack --labels latin.csv -o no.tar in
    fails 1 'absent.csv: No such file' shardcat pack --labels absent.csv -o no.tar in
    fails 1 'found no folders' shardcat pack --label-by-folder -o no.tar in
    [ ! -e no.tar ]
}

@test "pack: top folders are numbered by their bytes, alike in every part" {
    put in/{9,10,ant/deep,Zebra}/0.jpg= in/notes.txt=
    says 0 'in no folder.*notes.txt' shardcat pack --label-by-folder --part 1/2 -o out.tar in
    same "$(members out.tar)" '9/0.jpg= 9/0.cls=1 ant/deep/0.jpg= ant/deep/0.cls=3'
    same "$(jq -c .classes out-index.json)" '["10","9","Zebra","ant"]'
}

@test "pack: pixel options re-encode pictures as imgcodec would, and nothing else" {
    put 'in/a.json={ }'
    picture in/a.jpg
    picture in/a.png
    picture in/b.bmp
    gzip <in/a.png >in/c.png.gz
    shardcat pack --short 45 --quality 90 --compression 1 -o out.tar in
    same "$(tar -tf out.tar | xargs)" 'a.jpg a.json a.png b.bmp.png c.png.gz'
    mkdir out
    tar -xf out.tar -C out
    imgcodec decode --short 45 in/a.jpg | imgcodec encode --format jpeg --quality 90 | cmp - out/a.jpg
    imgcodec decode --short 45 in/b.bmp | imgcodec encode --format png --compression 1 | cmp - out/b.bmp.png
    gunzip <out/c.png.gz | cmp - out/a.png
    cmp in/a.json out/a.json
    shardcat pack --quality 10 -o - in >quality.tar
    tar -xOf quality.tar a.png | cmp - in/a.png
    [ "$(tar -xOf quality.tar a.jpg | wc -c)" -lt "$(wc -c <in/a.jpg)" ]
}

@test "pack: a sample's pictures share the crop that reading would draw, and masks keep their values" {
    mkdir in
    picture in/a.png
    picture -pix_fmt gray16be in/a.seg.png
    picture in/a.big.png
    shardcat pack -o whole.tar in
    local options=(--short 60 --random-crop 20 --random-flip --seed 5 --as seg.png=mask)
    shardcat pack "${options[@]}" --as big.png=bytes -o out.tar in
    for field in png seg.png; do
        cmp <(shardcat --as seg.png=mask --select $field out.tar | tensorcat --to npy) \
            <(shardcat "${options[@]}" --select $field whole.tar | tensorcat --to npy)
    done
    tar -xOf out.tar a.big.png | cmp - in/a.big.png
}

@test "pack: records, raw or decoded, give back the shard that they came from" {
    put in/a.cls=-3 in/a.txt=é 'in/a.json={"n": 1e400}' in/a.bin=b in/a.__note__=n in/a.cbor=$'\xa1ak\x83\x21Bxy\xf5' \
        in/a.msg=$'\x81\xa1k\x93\xfe\xc4\x02xy\xc3'
    picture in/a.png
    ff -f lavfi -i sine=d=0.01 in/a.wav
    gzip <in/a.txt >in/a.txt.gz
    /usr/bin/python3 -c '
import numpy, pickle
grid = numpy.arange(6, dtype="f4").reshape(2, 3)
numpy.save("in/a.npy", grid)
numpy.savez("in/a.npz", g=grid, n=numpy.array(3))
pickle.dump({"g": grid, "$tensor": [None, 2**40, -0.5, "é", b"b", {}]}, open("in/a.pkl", "wb"))'
    shardcat pack -o first.tar in
    shardcat --raw first.tar | shardcat pack -o raw.tar -
    same "$(tar -xOf raw.tar | md5sum)" "$(tar -xOf first.tar | md5sum)"
    shardcat first.tar | shardcat pack -o decoded.tar -
    same "$(tar -tf decoded.tar | sort)" "$(tar -tf first.tar | sort)"
    for field in $(shardcat list first.tar | tail -n +2 | cut -f 3); do
        cmp <(shardcat --select "$field" - <first.tar) <(shardcat --select "$field" - <decoded.tar)
    done
    tar -xOf decoded.tar a.pkl | /usr/bin/python3 -c '
import pickle, sys
got = pickle.load(sys.stdin.buffer)
assert got["g"].tolist() == [[0, 1, 2], [3, 4, 5]] and got["$tensor"] == [None, 2**40, -0.5, "é", b"b", {}]'
}

@test "pack: structures go into torch's format and tenbin, or beside their JSON if they do not fit" {
    mkdir in
    /usr/bin/python3 -c '
import json, struct, sys
def record(key, field, value):
    text = json.dumps(value).encode()
    header = json.dumps({"__metadata__": {"key": key, field + ":kind": "json"},
        field + ":0": {"dtype": "I16", "shape": [2, 1], "data_offsets": [0, 4]},
        field: {"dtype": "U8", "shape": [len(text)], "data_offsets": [4, 4 + len(text)]}}).encode()
    sys.stdout.buffer.write(struct.pack("<Q", len(header)) + header + struct.pack("<hh", 7, -8) + text)
for field in "pth", "ten", "npz":
    record(field, field, [{"$tensor": field + ":0"}])' >stream
    shardcat pack -o out.tar stream
    same "$(tar -tf out.tar | xargs)" 'pth.pth ten.ten npz.npz.json npz.npz.0.npy'
    for tensor in pth:0 ten:0 npz.0.npy; do
        same "$(shardcat out.tar | tensorcat --select $tensor --to raw --on-error skip | od -An -td2 | xargs)" '7 -8'
    done
}

@test "pack: other tensors become npy, and records that cannot be samples are errors" {
    picture a.png
    ff -f lavfi -i sine=d=0.01 s.flac
    imgcodec decode --dtype bf16 a.png >stream
    vread s.flac >>stream
    shardcat pack -o out.tar stream
    same "$(tar -tf out.tar | xargs)" 'a_png.image.npy s_flac.audio.npy s_flac.audio.sample_rate.json s_flac.audio.start_seconds.npy'
    tar -xOf out.tar a_png.image.npy | cmp - <(tensorcat --head 1 --to npy stream)
    says 1 'occurs twice' shardcat pack -o twice.tar - < <(vread s.flac s.flac)
    same "$(wc -l <.err) $(tar -tf twice.tar | wc -l)" '1 3'
    fails 1 'it is a batch' shardcat pack -o no.tar - < <(imgcodec decode --batch 2 a.png a.png)
    fails 1 'a: png: .*floats run' shardcat pack -o no.tar - < <(tar -c a.png | shardcat --mean 0.9 -)
    [ ! -e no.tar ]
}

@test "pack: what cannot be read is reported and costs its sample" {
    put in/{a,b,c,d}.txt=x in/d.jpg='not a picture'
    ln -s nowhere in/a.cls
    mkfifo in/b.cls
    says 1 'in/a.cls: No such file' shardcat pack --short 8 -o out.tar in absent.tar
    grep -q 'in/b.cls: it is a pipe' .err
    grep -q 'in/d.jpg: ' .err
    grep -q 'absent.tar: No such' .err
    same "$(members out.tar)" c.txt=x
    tar -cf links.tar -C in a.txt a.cls c.txt
    says 0 'links.tar: a.cls: it is a symbolic link' shardcat pack --on-error skip -o out.tar links.tar
    same "$(members out.tar)" c.txt=x
    fails 1 'in/a.cls' shardcat pack --on-error stop -o no.tar in
    head -c 2048 links.tar >cut.tar
    says 1 'cut.tar: .*none of it is packed' shardcat pack -o no.tar cut.tar
    gzip <out.tar >out.tgz
    TMPDIR=/absent fails 1 'cannot keep a copy in /absent' shardcat pack --on-error skip -o no.tar out.tgz
    [ ! -e no.tar ]
}

@test "pack: a name that occurs twice is an error, and two inputs' samples are not mixed" {
    put a/x.jpg=1 a/y.JPG=2 a/y.jpg=3 b/x.cls=4 b/x.jpg=5 b/x.txt=6 b/y.cls=7
    says 1 'b/x.jpg: x.jpg: the name occurs twice; the one from a/x.jpg' shardcat pack -o out.tar a b
    grep -q 'y.jpg: .*same name as y.JPG' .err
    same "$(members out.tar)" 'x.jpg=1 y.JPG=2 y.cls=7'
}

@test "pack: a rerun touches only the shards that are wrong" {
    numbered 4
    seq 200000 >in/1.bin
    shardcat pack --max-count 1 -o 'whole/%d.tar' in
    cp -r whole out
    printf X | dd of=out/1.tar bs=1 seek=1000000 conv=notrunc status=none
    truncate -s +1 out/2.tar
    truncate -s -1 out/3.tar
    rm out/4.tar
    before=$(stat -c '%i %y' out/0.tar)
    shardcat pack --max-count 1 -o 'out/%d.tar' in
    diff -r whole out
    same "$(stat -c '%i %y' out/0.tar)" "$before"
    before=$(stat -c '%i %y' out/*)
    shardcat pack --max-count 1 -o 'out/%d.tar' in
    same "$(stat -c '%i %y' out/*)" "$before"
}

@test "pack: an earlier, longer run's shards are removed if its index lists them, and named either way" {
    numbered 3
    shardcat pack --max-count 1 -o 'out/s%d.tar' in
    put out/s7.tar=mine out/s02.tar=other
    says 0 'removed .*out/s2.tar \(2 in all' shardcat pack --max-count 2 -o 'out/s%d.tar' in
    grep -q 'remain.*out/s7.tar (1 in all' .err
    same "$(find out -type f -printf '%f\n' | LC_ALL=C sort | xargs)" 's0.tar s02.tar s1.tar s7.tar sindex.json sindex.places'
    says 1 'remain.*out/s1.tar' shardcat pack -o 'out/s%d.tar' in mistyped
    [ -e out/s1.tar ]
}

@test "pack: its own output is never an input" {
    numbered 1
    shardcat pack -o 'in/s%d.tar' in
    shardcat pack -o 'in/s%d.tar' ./in/
    same "$(members in/s0.tar)" '0.txt=0 1.txt=1'
    ln -s in/s0.tar link.tar
    fails 2 'link.tar is an input' shardcat pack --max-count 1 -o 'in/s%d.tar' link.tar
}

@test "pack: a full disk or a kill leaves whole shards and no index, and a rerun finishes" {
    numbered 2
    shardcat pack --max-count 1 -o 'out/%d.tar' in
    put in/0.txt=changed
    seq 500000 >in/1.bin
    shardcat pack --max-count 1 -o 'whole/%d.tar' in
    (ulimit -f 100 && says 1 'out/1.tar: File too large' shardcat pack --on-error skip --max-count 1 -o 'out/%d.tar' in)
    same "$(find out -type f | sort | xargs) $(members out/?.tar)" 'out/0.tar out/1.tar out/2.tar 0.txt=changed|1.txt=1|2.txt=2'
    for signal in TERM KILL; do
        # A FIFO in the second shard's place holds the run there.
        rm out/1.tar
        mkfifo out/1.tar
        shardcat pack --max-count 1 -o 'out/%d.tar' in >/dev/null 3>&- &
        BACKGROUND=$!
        {
            head -c 1 >/dev/null
            kill -s $signal $BACKGROUND
            wait $BACKGROUND || same "$(kill -l $?)" $signal
        } <out/1.tar
        same "$(find out -type f | sort | xargs)" 'out/0.tar out/2.tar'
    done
    rm out/1.tar
    shardcat pack --max-count 1 -o 'out/%d.tar' in
    diff -r whole out
}

@test "pack: a reader that leaves does not end the work, and progress counts samples" {
    numbered 9
    exec 4> >(true)
    wait $!
    shardcat pack --progress --max-count 1 -o 'out/%d.tar' in >&4 2>err
    same "$(jq '.shardlist | length' out/index.json)" 10
    grep -q '10 written (10 B)' err
    says 1 'standard output: No space' sh -c 'shardcat pack -o all.tar in >/dev/full'
}

@test "pack: Paddle's batches hold each labelled member, and are listed by absolute path" {
    put in/{a.1.jpg,a.2.jpg,b,c.jpg}=x in/b=B $'table=a.1.jpg -1\na.2.jpg 5000000000\nb 2'
    shardcat pack --format paddle --max-count 1 --labels table -o train/ in
    shardcat pack --format paddle --max-count 2 --labels table -o train/ in
    same "$(cat train.txt)" "$(realpath train/*)"
    same "$(/usr/bin/python3 -c 'import pickle
print([pickle.load(open(path[:-1], "rb")) for path in open("train.txt")])')" \
        "[{'data': [b'x', b'x'], 'label': [-1, 5000000000]}, {'data': [b'B'], 'label': [2]}]"
    printf 'b dog\nc.jpg cat\n' | shardcat pack --format paddle --labels - -o pets in
    same "$(cat pets.classes.txt)" $'cat\ndog'
}

@test "pack: the label table is never replaced by the output" {
    put in/a.jpg=A 'train.txt=a.jpg 1'
    fails 2 'train.txt is an input' shardcat pack --format paddle --labels train.txt -o train in
    same "$(cat train.txt)" 'a.jpg 1'
}

@test "pack: --compression alone loses nothing, and a PNG keeps its depth" {
    local kind
    mkdir in
    for kind in gray16be rgba ya8 pal8 monob; do picture -pix_fmt $kind in/$kind.png; done
    shardcat pack --compression 1 -o out.tar in
    mkdir out
    tar -xf out.tar -C out
    cmp <(cd in && imgcodec decode --color keep --dtype u16 .) <(cd out && imgcodec decode --color keep --dtype u16 .)
    run -1 cmp {in,out}/rgba.png
    shardcat pack --short 8 -o - in/gray16be.png | tar -xO >small.png
    same "$(imgcodec info small.png | cut -f 6 | xargs)" 'bits 16'
    truncate -s -30 in/pal8.png
    says 1 'pal8.png: .*cut' shardcat pack --compression 1 -o out.tar in
}

@test "pack: what is seldom meant gets a warning" {
    put in/{cat,zebra}/0.txt= in/cat/.old/0.txt= in/.git/a.txt=
    mkdir shards
    tar -cf shards/in.tar -C in .
    says 0 'hidden one are left out.*2 in all' shardcat pack --label-by-folder -o out.tar shards/in.tar
    same "$(jq -c .classes out-index.json)" '["cat","zebra"]'
    says 0 'shards/in.tar, are packed as files' shardcat pack -o out.tar shards
    says 0 'no member is of a kind' shardcat pack --quality 90 --as seg.png=mask -o out.tar in
    grep -q 'as: no sample has a field that ends with seg.png' .err
    same "$(for _ in 1 2; do shardcat pack --part 0/2 -o part.tar in 2>&1; done | xargs)" 'part.tar part.tar'
    says 0 'replaces the shards of --part 0/2' shardcat pack --part 1/2 -o part.tar in
}

@test "pack: misuse" {
    numbered 0
    fails 2 'local files' shardcat pack -o s3://bucket/%d.tar in
    fails 2 'expected -o' shardcat pack in
    fails 2 'a name for the shards' shardcat pack -o out/ in
    fails 2 'has no key' shardcat pack -o '{key}.tar' in
    fails 2 'expected .tar' shardcat pack -o a.tar.lz4 in
    fails 2 'only one of' shardcat pack --labels t --label-by-folder -o a.tar in
    fails 2 'needs --labels' shardcat pack --format paddle -o out in
    fails 2 'cannot hold floats' shardcat pack --preset imagenet-eval -o a.tar in
    fails 2 'mask or bytes' shardcat pack --short 8 --as jpg=txt -o a.tar in
    fails 2 'applies to re-encoding' shardcat pack --as png=mask -o a.tar in
    fails 2 'applies to --shuffle' shardcat pack --seed 1 -o a.tar in
}

@test "labels: names and words match however their accents are spelled" {
    mkdir in
    echo 1 | tee in/a.txt $'in/e\xcc\x81.txt' $'in/\xc3\xbc.txt' >/dev/null
    printf 'a.txt,b\n\xc3\xa9.txt,caf\xc3\xa9\nu\xcc\x88.txt,cafe\xcc\x81\n' >t.csv
    same "$(shardcat pack --labels t.csv -o a.tar in 2>&1)" a.tar
    same "$(shardcat a.tar | query .tensors.cls.value | paste -sd ' ')" '0 1 1'
    printf 'a.txt,\xef\xbd\x82\n\xc3\xa9.txt,B\n\xc3\xbc.txt,c\n' >t.csv
    [[ $(shardcat pack --labels t.csv -o a.tar in 2>&1) == *'are taken as two classes'* ]]
}

@test "labels: a table may give whole paths, or names that one folder alone has" {
    mkdir -p in/x in/y
    echo 1 | tee in/x/{a,c}.txt in/y/{b,c}.txt >/dev/null
    printf 'in/x/a.txt,4\n./in/y/c.txt,5\n' >t.csv
    shardcat pack --labels t.csv -o a.tar in
    same "$(shardcat a.tar | query '[.key, .tensors.cls.value]' | paste -sd ' ')" '["x/a",4] ["y/c",5]'
    printf 'a.txt,4\nb.txt,5\nc.txt,6\n' >t.csv
    [[ $(shardcat pack --labels t.csv -o a.tar in 2>&1) == *'no member is named c.txt'* ]]
    same "$(shardcat a.tar | query '[.key, .tensors.cls.value]' | paste -sd ' ')" '["x/a",4] ["y/b",5]'
}
