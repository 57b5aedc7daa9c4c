#!/usr/bin/env bats
# What shardcat makes of a shard's members: the decoders, and the options that choose among them.

load common
load records
load pictures

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc=s=32x24 -frames:v 1 picture.png -frames:v 1 picture.jpg
    ff -f lavfi -i testsrc=s=32x24:r=10:d=2 -f lavfi -i sine=r=8000:d=2 -pix_fmt yuv420p -c:v libx264 -g 5 \
        -c:a aac film.mp4
    ff -f lavfi -i sine=r=8000:d=0.5 tone.wav -f flac tone.flac
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/*.* .
    mkdir in
}

# put NAME=DATA...: members for the next shard. The data may have printf's escapes.
put() {
    local member
    for member; do
        printf %b "${member#*=}" >"in/${member%%=*}"
    done
}

# pack: moves what is in the folder `in` to s.tar, sorted by name.
pack() {
    (cd in && LC_ALL=C && tar cf ../s.tar --remove-files -- *)
}

py() {
    (cd in && OPENBLAS_NUM_THREADS=1 /usr/bin/python3 -c "$1")
}

# field NAME ARGUMENT...: its kind, type, shape and value in each record of s.tar.
field() {
    shardcat "${@:2}" s.tar | query "[.meta[\"$1:kind\"], (.tensors[\"$1\"] | .dtype, .shape, .value)]"
}

# value NAME ARGUMENT...
value() {
    shardcat "${@:2}" s.tar | query ".tensors[\"$1\"].value"
}

# data NAME ARGUMENT...: its bytes.
data() {
    shardcat "${@:2}" s.tar | tensorcat --select "$1" --to raw
}

# kinds ARGUMENT...: FIELD=KIND for each field of each record, with a bar between records.
kinds() {
    shardcat "$@" s.tar |
        query '[.meta | to_entries[] | select(.key | endswith(":kind")) | "\(.key[:-5])=\(.value)"] |
            sort | join(" ")' | paste -sd '|'
}

# refused MEMBER PATTERN ARGUMENT...: packs it between good samples, which still come, and expects one line.
refused() {
    local status=0
    put a.cls=1 "${1%%.*}.id=2" z.cls=3
    pack
    shardcat "${@:3}" s.tar >out 2>err || status=$?
    cat err >&2
    same "exit $status, $(wc -l <err) lines" "exit 1, 1 lines"
    grep -Eq -- "^shardcat: s.tar.*${1%%.*}.*${1#*.}.*$2" err
    same "$(keys <out)" "a z"
}

@test "members: text, integers, JSON and bytes are known by their last extension" {
    put a.{txt,text,transcript}='é\n' a.{cls,cls2,index,inx,id}=' -12\n' a.{json,jsn}='[1]' a.txt.bin='\0\xff' a.empty=
    pack
    same "$(kinds)" "cls2=int cls=int empty=bytes id=int index=int inx=int jsn=json json=json text=text \
transcript=text txt.bin=bytes txt=text"
    same "$(field cls)" '["int","I64",[],-12]'
    same "$(field txt)" '["text","U8",[3],"é\n"]'
    same "$(data txt.bin | bytes)" '0 255'
}

@test "members: JSON passes byte for byte, less a BOM" {
    local json='{"big": 123456789012345678901234567890,  "n": NaN}'
    put "a.json=\xef\xbb\xbf$json"
    pack
    same "$(data json)" "$json"
}

@test "members: gz is inflated and decoded, and keeps its name" {
    echo 7 | gzip >in/a.cls.gz
    printf ab | gzip >in/a.gz
    gzip <picture.png >in/a.png.gz
    pack
    same "$(kinds)" 'cls.gz=int gz=bytes png.gz=image'
    same "$(value cls.gz) $(data gz)" '7 ab'
    data png.gz | cmp - <(raw picture.png)
    same "$(shardcat s.tar | query '.meta | has("cls.gz:inflated")')" true
}

@test "members: npy is an array in C order, and npz a structure of tensors" {
    py 'import numpy as n
a = n.arange(6).reshape(2, 3)
n.save("a.npy", n.asfortranarray(a.astype(">i2")))
n.savez_compressed("a.npz", x=a.astype("f4"), y=n.array([True, False]))'
    pack
    same "$(field npy)" '["array","I16",[2,3],[[0,1,2],[3,4,5]]]'
    same "$(value npz)" "{\"x\":{\"\$tensor\":\"npz:x\"},\"y\":{\"\$tensor\":\"npz:y\"}}"
    same "$(shardcat s.tar | query '.tensors["npz:x", "npz:y"] | [.dtype, .value]' | xargs)" \
        '[F32,[[0,1,2],[3,4,5]]] [BOOL,[true,false]]'
}

@test "members: tenbin is a list even of one array" {
    chunk() { printf '~TenBin~' && little_endian 8 "$1" && cat && head -c $((64 - $1)) /dev/zero; }
    { printf 'i2\0\0\0\0\0\0' && little_endian 8 0 1 2; } | chunk 32 >in/a.ten
    little_endian 2 5 -6 | chunk 4 >>in/a.ten
    cp in/a.ten in/a.tb
    pack
    same "$(value ten)" "[{\"\$tensor\":\"ten:0\"}]"
    same "$(value ten:0) $(value tb:0)" '[5,-6] [5,-6]'
}

@test "members: msgpack, CBOR and pickle give the same structure, with byte strings lifted" {
    local name
    put a.{mp,msg}='\x82\xa1a\x93\x01\xff\xc0\xa1b\x91\xc4\x02\x07\x08'
    put a.cbor='\xa2\x61a\x83\x01\x20\xf6\x61b\x81\x42\x07\x08'
    py 'import pickle
for protocol, name in (2, "pkl"), (4, "pickle"), (5, "pyd"):
    pickle.dump({"a": (1, -1, None), "b": [b"\7\10"]}, open("a." + name, "wb"), protocol)'
    pack
    shardcat s.tar >out
    for name in mp msg cbor pkl pickle pyd; do
        same "$(query "[.tensors.$name.value, .tensors[\"$name:b/0\"].shape]" <out)" \
            "[{\"a\":[1,-1,null],\"b\":[{\"\$tensor\":\"$name:b/0\"}]},[2]]"
    done
}

@test "members: a pickle's arrays are tensors, and a bare one is an array" {
    py 'import numpy as n, pickle
pickle.dump(n.arange(6, dtype="u2").reshape(2, 3).T, open("a.bare.pkl", "wb"))
pickle.dump({3: n.float32(0.5), "s": {4}, "w": n.ones(2)}, open("a.pkl", "wb"))'
    pack
    same "$(field bare.pkl)" '["array","U16",[3,2],[[0,3],[1,4],[2,5]]]'
    same "$(value pkl) $(value pkl:w)" "{\"3\":0.5,\"s\":[4],\"w\":{\"\$tensor\":\"pkl:w\"}} [1,1]"
}

@test "members: arrays of strings and of objects are structures" {
    py 'import numpy as n, pickle
words = n.array([["a", "\u732b\U0001f408"], ["", "b\0c"]])
n.save("a.npy", n.asfortranarray(words, ">U5"))
n.save("a.one.npy", "text")
n.save("a.bytes.npy", n.array([b"up", b"\xff"]))
n.save("a.dict.npy", {"pose": n.ones(2), "name": words[0, 0]})
n.save("a.grid.npy", n.asfortranarray([[1, None], ["x", 2.5]], object))
n.savez("a.npz", words=words[0], nothing=None)
pickle.dump(words.T, open("a.pkl", "wb"), 5)'
    pack
    same "$(value npy) $(value pkl)" '[["a","猫🐈"],["","b\u0000c"]] [["a",""],["猫🐈","b\u0000c"]]'
    same "$(value one.npy) $(value grid.npy)" 'text [[1,null],["x",2.5]]'
    same "$(value bytes.npy) $(value bytes.npy:1)" "[\"up\",{\"\$tensor\":\"bytes.npy:1\"}] [255]"
    same "$(value dict.npy)" "{\"pose\":{\"\$tensor\":\"dict.npy:pose\"},\"name\":\"a\"}"
    same "$(value npz)" '{"words":["a","猫🐈"],"nothing":null}'
}

@test "members: an array of strings that is cut or not Unicode, or of a class's objects, is refused" {
    npy '<U2' '1,' 'a\0\0\0' >in/bad.npy
    refused bad.npy 'promises 8'
    npy '<U1' '1,' '\0\0\x11\0' >in/bad.npy
    refused bad.npy 'not UTF-32'
    py 'import fractions, numpy; numpy.save("bad.npy", {"a": fractions.Fraction(1, 3)})'
    refused bad.npy 'fractions.Fraction'
}

@test "members: a torch tensor is read from its storage by offset and strides" {
    # What torch.save writes for {"w": a 2x2 view at offset 1 with strides (1, 2)} of five 16-bit numbers.
    mkdir -p archive/data
    printf %b '\x80\x02}X\x01\0\0\0wctorch._utils\n_rebuild_tensor_v2\n((X\x07\0\0\0storagectorch\nShortStorage\n' \
        'X\x01\0\0\x000X\x03\0\0\0cpuK\x05tQK\x01K\x02K\x02\x86K\x01K\x02\x86\x89ccollections\nOrderedDict\n)RtRs.' \
        >archive/data.pkl
    little_endian 2 10 11 12 13 14 >archive/data/0
    py 'import shutil; shutil.move(shutil.make_archive("a", "zip", "..", "archive"), "a.pth")'
    pack
    same "$(value pth) $(value pth:w)" "{\"w\":{\"\$tensor\":\"pth:w\"}} [[11,13],[12,14]]"
}

@test "members: nothing in a pickle runs, and --as bytes passes it on" {
    put 'bad.pkl=\x80\x02cos\nmkdir\nX\x03\0\0\0ran\x85R.'
    cp in/bad.pkl stored
    refused bad.pkl '--as pkl=bytes'
    [ ! -e ran ]
    cp stored in/a.pkl
    pack
    data pkl --as pkl=bytes | cmp - stored
}

@test "members: one that does not decode costs only its sample, and is named" {
    local member
    for member in cls=1.5 cls=99999999999999999999 'txt=\xff' 'json={"a":' txt.gz=plain npy=x npz=x ten=x pth=x \
        'mp=\xdd\xff\xff\xff\xff' 'cbor=\x5b\x7f\xff\xff\xff\xff\xff\xff\xff' 'pkl=\x80\x02]q\0h\0a.' 'pkl=I1\n.' \
        png=x mp4=x wav=x; do
        put "bad.$member"
        refused "bad.${member%%=*}" ''
    done
    head -c -200 picture.jpg >in/bad.jpg
    refused bad.jpg ''
    npy '<c8' '1,' 12345678 >in/bad.npy
    refused bad.npy '--as npy=bytes'
}

@test "members: --on-error stops at a bad sample, or forgives it" {
    put a.cls=1 bad.cls=x z.cls=3
    pack
    run -1 shardcat --on-error stop -j 3 s.tar -o '{key}.out'
    same "$(echo ./*.out)" ./a.out
    shardcat --on-error skip s.tar >out 2>err
    same "$(keys <out)" 'a z'
    grep 'bad.*cls' err
}

@test "members: --limit-member counts inflated bytes, and --limit-depth levels" {
    head -c 1001 /dev/zero >in/big.bin
    refused big.bin '--limit-member' --limit-member 1000
    same "$(shardcat --limit-member 1001 s.tar | keys)" 'a big z'
    head -c 1001 /dev/zero | gzip >in/big.bin.gz
    refused big.bin.gz '--limit-member' --limit-member 1000
    same "$(shardcat --limit-member 1001 s.tar | keys)" 'a big z'
    put "deep.mp=$(printf '\\x91%.0s' {1..300})\x01"
    refused deep.mp '--limit-depth'
    shardcat --limit-depth 400 s.tar >out
}

@test "members: pictures are as imgcodec gives them, whatever their extension claims" {
    cp picture.jpg in/a.jpg
    cp picture.png in/a.JPEG
    pack
    data jpg | cmp - <(raw picture.jpg)
    data jpeg --short 12 --crop 8 --dtype f32 | cmp - <(raw --short 12 --crop 8 --dtype f32 picture.png)
}

@test "members: each of the 17 image specs sets channels, type and layout" {
    local spec
    cp picture.png in/a.png
    pack
    for spec in {l8,pill,torchl8}='U8 24,32' {l,torchl}='F32 24,32' {rgb8,pil,pilrgb}='U8 24,32,3' \
        {rgba8,pilrgba}='U8 24,32,4' rgb='F32 24,32,3' rgba='F32 24,32,4' torchrgb8='U8 3,24,32' \
        torchrgba8='U8 4,24,32' {torch,torchrgb}='F32 3,24,32' torchrgba='F32 4,24,32'; do
        same "${spec%=*}=$(shardcat --image "${spec%=*}" s.tar |
            query '.tensors.png | "\(.dtype) \(.shape | join(","))"')" "$spec"
    done
    data png --image torchrgb --crop 8 | cmp - <(raw --dtype f32 --layout chw --crop 8 picture.png)
}

@test "members: the pictures of a sample share a crop and a flip, which samples do not" {
    local key random=(--seed 1 --random-resized-crop 8 --random-flip)
    for key in {a..l}; do
        cp picture.png "in/$key.left.png"
        cp picture.png "in/$key.right.png"
    done
    pack
    shardcat -j 1 "${random[@]}" s.tar >out
    shardcat -j 4 "${random[@]}" s.tar | cmp - out
    cmp <(tensorcat --select left.png --to raw out) <(tensorcat --select right.png --to raw out)
    same "$(query '.tensors["left.png:flip"].value' <out | sort -u | xargs)" '0 1'
    (($(query '.tensors["left.png:crop"].value' <out | sort -u | wc -l) > 6))
    [ "$(value left.png:crop "${random[@]}")" != "$(value left.png:crop "${random[@]}" --epoch 1)" ]
}

@test "members: a mask keeps its stored values, is resized by nearest, and moves with its picture" {
    local key
    printf 'P5 2 1 65535\n\x00\x03\x01\x2c' >deep.pgm
    ff -i deep.pgm in/a.seg.png
    pack
    same "$(field seg.png --as seg.png=mask --width 4 --height 1 --color rgb --mean 0.5 --layout chw)" \
        '["image","U16",[1,4],[[3,3,300,300]]]'
    ff -i picture.png -pix_fmt pal8 palette.png
    for key in {a..f}; do
        cp palette.png "in/$key.png"
        cp palette.png "in/$key.seg.png"
    done
    pack
    shardcat --as seg.png=mask --color keep --seed 1 --random-crop 8 --random-flip s.tar >out
    same "$(shapes seg.png <out)" '[8,8] [8,8] [8,8] [8,8] [8,8] [8,8]'
    cmp <(tensorcat --select png --to raw out) <(tensorcat --select seg.png --to raw out)
}

@test "members: video is as vread gives it, with its audio only on request" {
    local name
    cp film.mp4 in/a.mp4
    pack
    same "$(shardcat s.tar | query '[.meta["mp4:kind"], .tensors.mp4.shape, .tensors["mp4:audio"]]')" \
        '["video",[20,24,32,3],null]'
    shardcat --audio --short 12 s.tar >out
    vread --chunk all --audio --short 12 film.mp4 >alone
    tensorcat --select mp4 --to raw out | cmp - <(tensorcat --select video --to raw alone)
    for name in pts pts_seconds index; do
        same "$(query ".tensors[\"mp4:$name\"]" <out)" "$(query ".tensors[\"video:$name\"]" <alone)"
    done
    same "$(query '.meta["mp4:audio:sample_rate"]' <out)" 8000
    same "$(tensorcat --stats out | grep -P '\tmp4:audio\t' | cut -f 3-)" \
        "$(tensorcat --stats alone | grep -P '\taudio\t' | cut -f 3-)"
}

@test "members: --sampler takes clips as clipsample does" {
    local clips=(--sampler regular-indices --clips 2 --frames 3 --stride 2 --audio)
    cp film.mp4 in/a.mp4
    pack
    shardcat "${clips[@]}" s.tar >out
    clipsample "${clips[@]}" film.mp4 >alone
    same "$(shapes mp4 <out) $(shapes mp4:audio <out)" "[2,3,24,32,3] $(shapes audio <alone)"
    same "$(query '.tensors["mp4:index"]' <out)" "$(query '.tensors["video:index"]' <alone)"
    tensorcat --select mp4 --to raw out | cmp - <(tensorcat --select video --to raw alone)
    fails 2 'need --sampler' shardcat --frames 3 s.tar
}

@test "members: audio is as vread gives it, and can be resampled" {
    cp tone.wav in/a.wav
    cp tone.flac in/a.flac
    pack
    same "$(kinds)" 'flac=audio wav=audio'
    data wav | cmp - <(vread --chunk all tone.wav | tensorcat --select audio --to raw)
    data flac | cmp - <(data wav)
    same "$(shardcat --sample-rate 16000 --channels 2 s.tar | query '[.tensors.wav.shape, .meta["wav:sample_rate"]]')" \
        '[[8000,2],"16000"]'
}

@test "members: --only, --raw and --select take whole names, and leave the rest undecoded" {
    put a.cls=1 a.txt=x a.bad.cls=x
    echo 2 | gzip | tee stored >in/a.id.gz
    pack
    same "$(kinds --only cls,txt)" 'bad.cls=bytes cls=int id.gz=bytes txt=text'
    same "$(kinds --raw)" 'bad.cls=bytes cls=bytes id.gz=bytes txt=bytes'
    data id.gz --raw | cmp - stored
    same "$(kinds --select cls,id.gz)" 'cls=int id.gz=int'
    same "$(kinds --select cls,txt --only txt)" 'cls=bytes txt=text'
    fails 2 '--raw' shardcat --raw --only cls s.tar
}

@test "members: --require costs the samples that lack a field, selected or not" {
    put a.txt=x z.txt=x lacking.txt=x
    refused lacking.cls '' --require txt,cls
    same "$(kinds --require cls --select txt --on-error skip)" 'txt=text|txt=text'
}

@test "members: --as matches whole parts in any case, ignores gz, and the longest wins" {
    put a.{label,x.label,xx.label,relabel}=5
    echo 5 | gzip >in/a.y.label.gz
    pack
    local expected='label=int relabel=bytes x.label=text xx.label=int y.label.gz=int'
    same "$(kinds --as LABEL=cls --as x.label=txt)" "$expected"
    same "$(kinds --as x.label=txt --as label=cls)" "$expected"
    cp picture.png in/a.depth
    cp picture.png in/a.png
    pack
    same "$(shardcat --image torchrgb8 --as depth=l8 s.tar | query '[.tensors["depth", "png"].shape]')" \
        '[[24,32],[3,24,32]]'
    fails 2 'SUFFIX=DECODER' shardcat --as png=nonsense s.tar
}

@test "members: a handler's output is decoded by the extension before its suffix, or by --as" {
    echo 42 | xz >in/a.cls.xz
    put a.up=quiet a.txt=quiet
    pack
    same "$(value cls.xz --handler 'xz=xz -d')" 42
    same "$(shardcat --handler 'up=tr a-z A-Z' --as up=txt s.tar | query '[.tensors["up", "txt"].value]')" \
        '["QUIET","quiet"]'
}

@test "members: a handler that fails costs its sample, and one may leave its input unread" {
    head -c 300000 /dev/zero >in/big.bin
    refused big.bin 7 --handler 'bin=exit 7'
    same "$(value bin --handler 'bin=echo 5' --as bin=cls | xargs)" 'null 5 null'
    put big.bin=x
    refused big.bin '--limit-member' --handler 'bin=cat /dev/zero' --limit-member 1000
}

@test "members: a handler gets the key and field as data, never as code" {
    local key="\$(touch ran) \`touch ran\`'; touch ran; '\"" name="\$(touch ran).up"
    put "$key.$name=x"
    pack
    same "$(value "$name" --as up=txt --handler "up=printf '%s|%s' \"\$DECANT_KEY\" \"\$DECANT_FIELD\"")" "$key|$name"
    [ ! -e ran ]
}
