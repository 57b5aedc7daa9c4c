#!/usr/bin/env bats
# Indexes: making them, reading through them, and what happens when they and their shards part ways.

load common
load records

# Samples 00 to 29, in set/0.tar to set/2.tar.
setup_file() {
    local n
    cd "$BATS_FILE_TMPDIR" || return
    mkdir members set
    for n in {00..29}; do
        echo $((10#$n)) >"members/$n.cls"
        seq "$n" 2000 >"members/$n.txt"
    done
    for n in 0 1 2; do
        (cd members && tar -cf "../set/$n.tar" "$n"*)
    done
    shardcat index -o set/index.json set
}

setup() {
    set -o pipefail
    unset http_proxy all_proxy HTTP_PROXY ALL_PROXY
    cd "$BATS_TEST_TMPDIR" || return
    cp -r "$BATS_FILE_TMPDIR"/* .
}

teardown() {
    [ -z "${SERVER-}" ] || kill "$SERVER"
}

serve_set() {
    mkfifo port
    (cd set && exec serve) >port 2>>log 3>&- &
    SERVER=$!
    URL=http://127.0.0.1:$(head -n 1 port)
}

SHUFFLE=(shardcat --shuffle --seed 1)

# Each record's key and bytes, a line each.
contents() {
    query '[.key, .tensors[].value]'
}

# rewrite FORM: the same samples in FORM/, as a zip by Python's method, or a tar by that compressor.
rewrite() {
    local n
    mkdir "$1"
    for n in 0 1 2; do
        if [[ $1 = ZIP_* ]]; then
            (cd members && /usr/bin/python3 -IS -c 'import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, "w", getattr(zipfile, sys.argv[1])) as archive:
    for name in sys.argv[2:]: archive.write(name)' "$1" "$n"*) | cat >"$1/$n.zip"
        else
            "$1" <"set/$n.tar" >"$1/$n.tgz"
        fi
    done
    shardcat index -o "$1/index.json" "$1"
}

@test "index writes what pack writes, moves with its shards, and keeps the classes" {
    mkdir -p in/{ant,bee}
    cp members/0?.txt in/ant
    cp members/1?.txt in/bee
    shardcat pack --label-by-folder --max-count 7 -o 'out/a-%d.tar' in
    cp -r out packed
    rm out/a-index.places
    shardcat index -o out/a-index.json out
    diff -r packed out
    shardcat index -o out/lists/b.json out/a-index.json
    mv out moved
    same "$(jq -c '[.classes, .shardlist[0].url]' moved/lists/b.json)" '[["ant","bee"],"../a-0.tar"]'
    same "$(shardcat moved/lists/b.json | contents)" "$(shardcat packed | contents)"
}

@test "an index is an input to every command, and a folder never yields one" {
    same "$(shardcat set/index.json | contents)" "$(shardcat set | contents)"
    same "$(shardcat list set/index.json)" "$(shardcat list set)"
    same "$(shardcat check set/index.json | jq .samples | xargs)" "10 10 10"
    cmp <(shardcat pack -o - set/index.json) <(shardcat pack -o - set/?.tar)
    echo '{"a": 1}' >0.json
    same "$(shardcat pack -o - 0.json | tar -t)" 0.json
    fails 1 '0.json: not an index' shardcat 0.json
    fails 2 'is an input' shardcat -o set/index.places set/index.json
}

@test "index refuses a bad name, a pipe and a cut shard" {
    fails 2 'ends in .json' shardcat index -o index set
    fails 2 'is an input' shardcat index -o set/index.json set/index.json
    run -1 shardcat index -o new.json 'pipe:cat set/0.tar'
    [[ $output = *'not pipes or commands'* ]]
    truncate -s 20000 set/1.tar
    run -1 shardcat index -o new.json set
    [[ $output = *'1.tar: '*'new.json is not written'* && ! -e new.json && ! -e new.places ]]
    shardcat index --on-error skip -o new.json set
    same "$(shardcat list --count new.json)" 20
}

@test "a shuffle is one permutation of the samples, however they are stored" {
    "${SHUFFLE[@]}" -j 1 set/index.json | contents >order
    diff <(sort order) <(shardcat set | contents)
    [ "$(head -n 10 order | cut -c 3 | sort -u | wc -l)" = 3 ]
    for form in ZIP_STORED ZIP_DEFLATED ZIP_BZIP2; do
        rewrite $form
        "${SHUFFLE[@]}" -j 3 --memory 20K $form/index.json | contents | diff order -
    done
    shardcat index -o first.json set/0.tar
    shardcat index -o rest.json set/[12].tar
    "${SHUFFLE[@]}" first.json rest.json | contents | diff order -
    "${SHUFFLE[@]}" --part 2/7 --skip 1 set/index.json | contents | diff <(sed -n '10~7p' order) -
    same "$("${SHUFFLE[@]}" --repeat --skip 30000000000 set/index.json | tensorcat --head 30 | keys)" \
        "$("${SHUFFLE[@]}" --epoch 1000000000 set/index.json | keys)"
}

@test "long names, links, sparse and large members read through an index as they do without" {
    cd members
    long=$(printf 'x%.0s' {1..150})
    cp 00.txt "${long}a.txt"
    cp 01.txt "${long}b.txt"
    ln 02.txt link.txt
    ln -s 03.txt 04.symbolic
    truncate -s 100K sparse.bin
    echo end >>sparse.bin
    seq 300000 >large.bin
    for format in gnu pax; do
        tar --format $format -S -cf ../a.tar "$long"* 02.txt link.txt 04.{cls,symbolic} sparse.bin large.bin
        shardcat index -o ../a.json ../a.tar
        for options in --raw '--select cls,txt'; do
            # shellcheck disable=SC2086 # a list of options
            diff <(shardcat $options ../a.tar 2>&1 | cksum) <(shardcat $options ../a.json 2>&1 | cksum)
        done
    done
}

@test "without its places, or with another's, an index gives the same order" {
    "${SHUFFLE[@]}" set/index.json | contents >order
    jq '{wids_version, base: "set", shardlist: [.shardlist[] | {url, nsamples}]}' set/index.json >old.json
    "${SHUFFLE[@]}" old.json | contents | diff order -
    same "$(shardcat --part 1/4 --skip 5 old.json | keys)" "21 25 29"
    shardcat index -o other.json set/0.tar
    mv other.places old.places
    "${SHUFFLE[@]}" old.json 2>said | contents | diff order -
    grep -q 'old.places: warning: it is of another index' said
    jq '.shardlist[1].nsamples = 9' old.json >wrong.json
    fails 1 '1.tar: .*does not match its index.*more than 9' "${SHUFFLE[@]}" wrong.json
    jq '.__kind__ = "decant-subset-index-v1"' old.json >subset.json
    fails 1 'subset.places: it is missing' shardcat subset.json
}

@test "a shard that has changed is one error, and gives no other sample's bytes" {
    (cd members && tar -cf ../set/1.tar 19.* 1[1-8].* 10.*)
    same "$(stat -c %s set/1.tar)" "$(jq .shardlist[1].filesize set/index.json)"
    for command in "${SHUFFLE[*]}" shardcat; do
        # shellcheck disable=SC2086 # a command and its options
        $command --on-error skip set/index.json 2>said | contents | sort >found
        same "$(grep -c '1.tar: it does not match its index' said)" 1
        same "$(comm -23 found <(shardcat "$BATS_FILE_TMPDIR/set" | contents))" ""
    done
    run -1 shardcat list set/index.json
    [[ $output = *'19 stands where 10 was'* ]]
    rm set/1.tar
    run -1 bash -c 'shardcat --repeat --shuffle set/index.json >/dev/null'
    [[ $output = *'1.tar: No such file'*'ends --repeat'* ]]
}

@test "a cut shard is refused by its size, and salvaged by its places" {
    truncate -s 50000 set/2.tar
    same "$(shardcat --on-error skip set/index.json | keys)" "$(echo {00..19})"
    same "$(shardcat --on-error skip --salvage set/index.json | keys)" "$(echo {00..23})"
}

@test "damage to the places, or to a zip's member, is an error" {
    rewrite ZIP_STORED
    overwrite ZIP_STORED/0.zip 5000 x
    run -1 bash -c 'shardcat ZIP_STORED/index.json >/dev/null'
    [[ $output = *'0.zip: 00: txt: it fails its checksum' ]]
    overwrite set/index.places 18 x
    run -1 bash -c 'shardcat set/index.json >/dev/null'
    [[ $output = *'index.places: '*'fails its checksum'* ]]
    truncate -s -3 set/index.places
    fails 1 'index.places: it is cut' shardcat set/index.json
    overwrite set/index.places 8 '\2'
    fails 1 'of version 2' shardcat set/index.json
}

@test "compressed tars are read through an index in order, but not shuffled" {
    rewrite gzip
    fails 2 'needs a plain tar or a zip' "${SHUFFLE[@]}" gzip/index.json
    for options in '' '--part 2/4 --skip 3' '--even --part 3/4' '--even --batch 2 --steps 1/3'; do
        # shellcheck disable=SC2086 # a list of options
        same "$(shardcat -j 3 $options gzip/index.json | contents)" "$(shardcat $options set/index.json | contents)"
    done
    overwrite gzip/0.tgz $(($(stat -c %s gzip/0.tgz) - 6)) x
    run -1 bash -c 'shardcat --part 0/2 gzip/index.json >/dev/null'
    [[ $output = *'0.tgz: '*checksum* ]]
    rm gzip/index.places
    fails 2 'needs a plain tar or a zip' "${SHUFFLE[@]}" gzip/index.json
}

@test "a shuffle of many shards keeps few open" {
    for n in {1..200}; do
        ln set/0.tar "$n.tar"
    done
    shardcat index -o many.json '{1..200}.tar'
    same "$(ulimit -n 48 && "${SHUFFLE[@]}" -j 2 --select cls many.json | query .key | wc -l)" 2000
}

@test "from a server, only the wanted samples are fetched, or whole shards into a cache" {
    serve_set
    "${SHUFFLE[@]}" --part 1/10 set/index.json | contents >wanted
    "${SHUFFLE[@]}" --part 1/10 "$URL/index.json" | contents | diff wanted -
    [ "$(awk '$1 == "sent" { n += $2 } END { print n }' log)" -lt 40000 ]
    shardcat index -o far.json "$URL/{0..2}.tar?cap=4000"
    "${SHUFFLE[@]}" --part 1/10 far.json | contents | diff wanted -
    same "$(shardcat "$URL/index.json" | contents)" "$(shardcat set | contents)"
    sed 's/\.tar/&?whole=1/; s|"url":"|&'"$URL"'/|' set/index.json >whole.json
    cp set/index.places whole.places
    run -1 bash -c 'shardcat --shuffle whole.json >/dev/null'
    [[ $output = *'gives no ranges'* ]]
    for index in whole.json "$URL/index.json"; do
        rm -rf cache
        "${SHUFFLE[@]}" --cache cache "$index" | contents | diff <("${SHUFFLE[@]}" set/index.json | contents) -
        same "$(cat cache/*.shard1 | wc -c)" "$(cat set/*.tar | wc -c)"
    done
    "${SHUFFLE[@]}" --part 1/10 --cache small --cache-size 200K far.json 2>said | contents | diff wanted -
    grep -q 'larger than --cache-size' said
}

@test "small members are indexed in few reads, with headers that straddle them" {
    /usr/bin/python3 -IS -c 'import io, tarfile
with tarfile.open("small.tar", "w", format=tarfile.GNU_FORMAT) as tar:
    for n in range(2000):
        member = tarfile.TarInfo("x" * (n % 3 * 99) + f"{n}.txt")
        member.size = n % 1100 if n % 700 else 9000
        tar.addfile(member, io.BytesIO(b"a" * member.size))'
    shardcat index -o small.json small.tar
    same "$("${SHUFFLE[@]}" small.json | contents | sort)" "$(shardcat small.tar | contents | sort)"
    need_strace
    strace -fo trace -e trace=pread64 shardcat index -o again.json small.tar
    (($(grep -c pread64 trace) < 200))
}
