#!/usr/bin/env bats
# shardcat as a reader of archives: where shards come from, how members become samples, and in what order.

load common
load records

# shard FILE NAME=TEXT...: a tar of these members in this order, in which a name may come twice.
shard() {
    /usr/bin/python3 -IS -c '
import io, os, sys, tarfile
with tarfile.open(sys.argv[1], "w", format=tarfile.GNU_FORMAT) as tar:
    for name, text in (word.split("=", 1) for word in sys.argv[2:]):
        member = tarfile.TarInfo(name)
        member.size = len(os.fsencode(text))
        tar.addfile(member, io.BytesIO(os.fsencode(text)))' "$@"
}

# Each member of abc.tar takes 1024 bytes with its header, so a sample takes 2048.
# Shard s-0N.tar has the ten samples N0 to N9.
setup_file() {
    local n
    cd "$BATS_FILE_TMPDIR" || return
    shard abc.tar a.cls=1 a.txt=one b.cls=2 b.txt=two c.cls=3 c.txt=three
    for n in 0 1 2 3; do
        shard s-0$n.tar "$n"{0..9}.cls=$n
    done
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/*.tar .
}

teardown() {
    [ -z "${SERVER-}" ] || kill "$SERVER"
}

start_server() {
    unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
    mkfifo port
    serve >port 2>>log 3>&- &
    SERVER=$!
    URL=http://127.0.0.1:$(head -n 1 port)
}

ABC='a cls=1 txt=one|b cls=2 txt=two|c cls=3 txt=three'
ALL='s-{00..03}.tar'

# contents: each record's key, fields and values, with a bar between records.
contents() {
    query '[.key, (.tensors | to_entries | sort_by(.key)[] | "\(.key)=\(.value.value)")] | join(" ")' |
        paste -sd '|'
}

# gives EXPECTED ARGUMENT...: shardcat succeeds with these contents, and says nothing.
gives() {
    shardcat "${@:2}" >out 2>err || same "exit $?: $(cat err)" "exit 0"
    same "$(cat err)" ""
    same "$(contents <out)" "$1"
}

# spoiled PATTERN ARGUMENT...: shardcat exits 1 with one line that matches. Its records are left in out.
spoiled() {
    local status=0
    shardcat "${@:2}" >out 2>err || status=$?
    cat err >&2
    same "exit $status, $(wc -l <err) lines" "exit 1, 1 lines"
    grep -Eq -- "$1" err
}

# order ARGUMENT...: the keys that shardcat gives.
order() {
    shardcat "$@" | keys
}

# zipped FILE METHOD MEMBER...: method 0 stores, and 8 deflates.
zipped() {
    /usr/bin/python3 -IS -c '
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w", int(sys.argv[2])) as archive:
    for name in sys.argv[3:]:
        archive.write(name)' "$@"
}

# scribble FILE OFFSET
scribble() {
    printf '#' | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "shardcat: every container gives the same stream, whatever its name, from a file or a pipe" {
    local way
    gives "$ABC" abc.tar
    tar xmf abc.tar
    for way in gzip bzip2 xz zstd; do $way <abc.tar >$way.shard; done
    for way in ustar pax v7; do tar cf $way.shard --format=$way {a,b,c}.{cls,txt}; done
    { head -c 3000 abc.tar | gzip && tail -c +3001 abc.tar | gzip; } >joined.shard
    zipped stored.shard 0 {a,b,c}.{cls,txt}
    zipped deflated.shard 8 {a,b,c}.{cls,txt}
    shardcat - <abc.tar >piped
    same "$(query .meta.source <piped | uniq)" -
    for way in *.shard; do
        echo "$way"
        cp "$way" abc.tar
        shardcat abc.tar | cmp - out
        shardcat - < <(cat "$way") | cmp - piped
    done
}

@test "shardcat: braces count and choose, and a missing shard does not stop the rest" {
    sources() { query .meta.source | uniq | xargs; }
    same "$(shardcat 's-{01..03}.tar' | sources)" "s-01.tar s-02.tar s-03.tar"
    same "$(shardcat '{s-0{2,0},abc}.tar' | sources)" "s-02.tar s-00.tar abc.tar"
    rm s-01.tar
    spoiled '^shardcat: s-01.tar: ' "$ALL"
    same "$(sources <out)" "s-00.tar s-02.tar s-03.tar"
}

@test "shardcat: a folder gives its shards in order, and nothing else" {
    mkdir -p set/deep
    gzip <s-01.tar >set/b.TAR.GZ
    cp s-00.tar set/a.tar
    cp s-02.tar set/deep/c.tar
    cp abc.tar set/.hidden.tar
    echo '{}' >set/index.json
    same "$(order set)" "$(echo {00..29})"
}

@test "shardcat: pipe: reads a command, and one that fails is an error even after a whole shard" {
    gives "$ABC" 'pipe:gzip <abc.tar'
    same "$(order 'pipe:cat s-{00..01}.tar')" "$(echo {00..19})"
    fails 1 'pipe:exit#[0-9a-f]{16}: .*7' shardcat 'pipe:exit 7'
    spoiled 'pipe:abc.tar: .*7' 'pipe:cat abc.tar; exit 7'
}

@test "shardcat: pipe: in a list of inputs is never run" {
    echo 'pipe:touch ran; cat abc.tar' >names
    fails 1 'only a shard on the command line' shardcat --files-from names
    [ ! -e ran ]
}

@test "shardcat: shards come over http, and a dropped connection is resumed" {
    start_server
    gives "$ABC" "$URL/abc.tar?drop=3000&once=1"
    gzip -k abc.tar
    gives "$ABC" "$URL/abc.tar.gz"
    same "$(query .meta.source <out | uniq)" "$URL/abc.tar.gz"
    spoiled '/s-04.tar: .*404' "$URL/s-{02..04}.tar"
    same "$(keys <out)" "$(echo {20..39})"
}

@test "shardcat: the key ends at the first dot of the last part, and the field is lower-cased" {
    shard s.tar v1.0/A.TXT=x v1.0/A.Left.cls=1 v2.0/A.txt=y 'é ü.txt=z' 'é ü.__note__=n'
    gives 'v1.0/A left.cls=1 txt=x|v2.0/A txt=y|é ü __note__=n txt=z' s.tar
}

@test "shardcat: long names survive, and one that is not UTF-8 is escaped" {
    local long
    long=$(printf 'folder%03d/' {1..30})x
    shard s.tar "$long.txt=x" $'\xff.txt=y'
    same "$(shardcat s.tar | query '[.key == "'"$long"'", (.meta | has("key:escaped"))]' | xargs)" \
        '[true,false] [false,true]'
}

@test "shardcat: hidden files, metadata and names without a dot do not part a sample" {
    shard s.tar a.cls=1 ._a.cls=x .DS_Store=x d/.hidden.txt=x __MACOSX/a.txt=x __meta__=x __meta__/b.txt=x \
        README=x v1.0/README=x a.txt=one
    gives 'a cls=1 txt=one' s.tar
}

@test "shardcat: a sample ends with its shard, and a key that returns is a warning" {
    shard one.tar a.cls=1
    shard two.tar a.txt=x
    gives 'a cls=1|a txt=x' one.tar two.tar
    shard s.tar apart.cls=1 b.cls=2 apart.txt=x
    shardcat s.tar >out 2>err
    same "$(contents <out)" 'apart cls=1|b cls=2|apart txt=x'
    grep 's.tar.*apart' err
}

@test "shardcat: a repeated field costs only its sample" {
    shard s.tar a.cls=1 twin.txt=x twin.TXT=y twin.cls=2 c.cls=3
    spoiled 's.tar.*twin.*txt.*twice' s.tar
    same "$(contents <out)" 'a cls=1|c cls=3'
}

@test "shardcat: a hard link reads as its target" {
    printf one >a.txt
    printf two >b.txt
    ln a.txt c.txt
    tar cf s.tar {a,b,c}.txt
    gives 'a txt=one|b txt=two|c txt=one' s.tar
    gzip -k s.tar
    gives 'a txt=one|b txt=two|c txt=one' s.tar.gz
    tar --delete -f s.tar a.txt
    spoiled 'hard link to a.txt' s.tar
    same "$(contents <out)" 'b txt=two'
}

@test "shardcat: a symbolic link is reported and never followed" {
    printf outside >target
    printf two >b.txt
    ln -s "$PWD/target" link.txt
    tar cf s.tar link.txt b.txt
    spoiled 's.tar.*link.*txt.*symbolic' s.tar
    same "$(contents <out)" 'b txt=two'
}

@test "shardcat: a tar cut anywhere is an error, and the sample that may be cut is withheld" {
    local cut
    # In headers, data and padding, between members and samples, and where the end marker should start.
    for cut in 100= 512= 1024= 1538= 2048= 2300= 3072=a 3585=a 3700=a 4096=a 5120='a b' 5634='a b' 6144='a b'; do
        echo "$cut"
        head -c "${cut%=*}" abc.tar >cut.tar
        spoiled '^shardcat: cut.tar: ' cut.tar
        same "$(keys <out)" "${cut#*=}"
        spoiled '^shardcat: ' - < <(cat cut.tar)
        same "$(keys <out)" "${cut#*=}"
    done
    spoiled 'cut' --select cls cut.tar s-00.tar
    same "$(keys <out)" "a b $(echo {00..09})"
}

@test "shardcat: a decompressor that fails before its first byte gives its cause" {
    bzip2 <abc.tar >whole.tar.bz2
    head -c 80 whole.tar.bz2 >cut.tar.bz2
    fails 1 'cut or damaged near byte 0: .*bzip2' shardcat cut.tar.bz2
    zstd --long=31 <abc.tar >long.tar.zst
    fails 1 'zstd window is over 128 MiB' shardcat long.tar.zst
    [ -z "${DECANT_SANITIZED-}" ] || return 0 # which warns of a refused allocation
    xz --lzma2=dict=1GiB,mf=hc3 <abc.tar >wide.tar.xz
    fails 1 'out of memory' capped 900 shardcat -j 1 wide.tar.xz
}

@test "shardcat: a cut in a compressed shard or a zip is an error, after whole samples only" {
    local way size cut
    tar xmf abc.tar
    for way in gzip bzip2 xz zstd; do $way <abc.tar >$way.shard; done
    zipped zip.shard 8 {a,b,c}.{cls,txt}
    cp abc.tar cut.tar
    shardcat cut.tar >whole
    for way in *.shard; do
        size=$(wc -c <"$way")
        for cut in 20 $((size / 2)) $((size - 9)) $((size - 1)); do
            echo "$way at $cut of $size"
            head -c $cut "$way" >cut.tar
            spoiled '^shardcat: cut.tar: ' cut.tar
            cmp -n "$(wc -c <out)" out whole
        done
    done
    head -c 4096 abc.tar | gzip >cut.tar
    spoiled 'cut' cut.tar
    same "$(keys <out)" a
}

@test "shardcat: an empty file and another format are errors, but an empty tar is not" {
    : >empty.tar
    fails 1 'empty.tar: .*empty' shardcat empty.tar
    echo '<!DOCTYPE html><html>Sign in</html>' >page.tar
    fails 1 'page.tar: not a tar or zip.*web page' shardcat page.tar
    shard none.tar
    gives '' none.tar
}

@test "shardcat: a bad checksum is an error" {
    cp abc.tar header.tar
    scribble header.tar 3072
    spoiled 'header.tar: ' header.tar
    same "$(keys <out)" a
    gzip -k abc.tar
    scribble abc.tar.gz $(($(wc -c <abc.tar.gz) - 8))
    spoiled 'abc.tar.gz: ' abc.tar.gz
    tar xmf abc.tar
    zipped s.zip 0 {a,b,c}.{cls,txt}
    scribble s.zip "$(grep -abo three s.zip | cut -d: -f1)"
    spoiled 's.zip' s.zip
    same "$(keys <out)" 'a b'
}

@test "shardcat: what follows the end marker is not dropped silently" {
    cat s-00.tar s-01.tar >both.tar
    gives "$(shardcat s-00.tar s-01.tar | contents)" both.tar
    { cat abc.tar && echo rubbish; } >s.tar
    spoiled 's.tar: ' s.tar
}

@test "shardcat: --shuffle permutes by seed and epoch, alike for any -j" {
    local mix=(--shuffle --buffer 8 "$ALL")
    shardcat -j 1 --seed 1 "${mix[@]}" >one
    shardcat -j 4 --seed 1 "${mix[@]}" | cmp - one
    shardcat -j 3 --seed 1 --epoch 0 --memory 1 "${mix[@]}" | cmp - one
    same "$(query .key <one | sort | xargs)" "$(echo {00..39})"
    same "$(query .meta.position <one | xargs)" "$(echo {0..39})"
    [ "$(keys <one)" != "$(echo {00..39})" ]
    [ "$(keys <one)" != "$(order --seed 2 "${mix[@]}")" ]
    [ "$(keys <one)" != "$(order --seed 1 --epoch 1 "${mix[@]}")" ]
    same "$(shardcat abc.tar | query '.meta | [.position, .seed]' | uniq)" '[null,null]'
}

@test "shardcat: a drawn seed is recorded, and repeats the run" {
    shardcat --shuffle "$ALL" >drawn
    shardcat --shuffle --seed "$(query .meta.seed <drawn | uniq)" "$ALL" | cmp - drawn
}

@test "shardcat: --buffer bounds how early a sample can come" {
    runs() { shardcat --shuffle --seed 1 "$@" "$ALL" | query .meta.source | uniq | wc -l; }
    same "$(runs --buffer 1 --interleave 1)" 4
    (($(runs) > 15))
    same "$(order --shuffle --seed 1 --buffer 1 s-00.tar)" "$(echo {00..09})"
    shard long.tar {100..199}.cls=0
    same "$(shardcat --shuffle --seed 1 --buffer 5 long.tar |
        query '(.key | tonumber) - 100 - (.meta.position | tonumber)' | sort -n | tail -n 1)" 4
}

@test "shardcat: --skip resumes exactly" {
    local mix=(--shuffle --seed 5 --epoch 2 --buffer 8 "$ALL") n
    shardcat "${mix[@]}" >whole
    for n in 1 10 35 40; do
        { tensorcat --head $n whole && shardcat -j 3 --skip $n "${mix[@]}"; } | tensorcat | cmp - <(tensorcat whole)
    done
    same "$(shardcat --skip 100 "$ALL" | wc -c)" 0
}

@test "shardcat: a failed sample has a position, and a skipped one is not decoded" {
    shard s.tar a.cls=1 b.cls=bad c.cls=3
    spoiled 'cls' --skip 0 s.tar
    same "$(query '.key + .meta.position' <out | xargs)" 'a0 c2'
    gives 'c cls=3' --skip 2 s.tar
    same "$(query .meta.position <out)" 2
}

@test "shardcat: --part divides the shards, after shuffling them" {
    local part
    same "$(order --part 1/2 "$ALL")" "$(echo {10..19} {30..39})"
    for part in 0 1 2; do
        shardcat --shuffle --seed 3 --part $part/3 "$ALL" >part$part
    done
    same "$(cat part? | query .key | sort | xargs)" "$(echo {00..39})"
    same "$(query .meta.position <part2 | xargs)" "$(echo {0..9})"
    same "$(shardcat --shuffle --seed 3 --buffer 1 --part 1/4 "$ALL" | query .meta.source | uniq)" \
        "$(shardcat --shuffle --seed 3 --buffer 1 "$ALL" | query .meta.source | uniq | sed -n 2p)"
}

@test "shardcat: an order that cannot be repeated is misuse" {
    fails 2 'seed' shardcat --shuffle --part 0/2 "$ALL"
    fails 2 'seed' shardcat --shuffle --skip 3 "$ALL"
    fails 2 'buffer.*shuffle' shardcat --buffer 3 "$ALL"
}

@test "shardcat list: a header, and a row for each member" {
    columns() {
        awk -F '\t' 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; width = NF; next }
            { print NF == width ? $at["key"] " " $at["field"] " " $at["size"] : "ragged" }' | paste -sd '|'
    }
    shard s.tar d/a.Seg.png=broken d/a.txt= b.cls=12
    same "$(shardcat list s.tar - < <(gzip <s.tar) | columns)" \
        'd/a seg.png 6|d/a txt 0|b cls 2|d/a seg.png 6|d/a txt 0|b cls 2'
    shard odd.tar $'a\tb\nc.txt=x'
    same "$(shardcat list odd.tar | columns)" 'a\tb\nc txt 1'
}

@test "shardcat list: --count is the total of samples, and a cut shard is an error" {
    same "$(shardcat list --count abc.tar "$ALL")" 43
    same "$(shardcat list --count --part 0/3 "$ALL")" 20
    head -c 4096 abc.tar >cut.tar
    spoiled 'cut.tar: .*cut' list cut.tar
    spoiled 'cut.tar: .*cut' list --count cut.tar
}
