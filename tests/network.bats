#!/usr/bin/env bats
# Secrets, logins, the Hub, patience and the cache, against python/store.py on 127.0.0.1.

load common
load records

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=store -keyout key \
        -addext subjectAltName=IP:127.0.0.1 -out authority.pem 2>/dev/null
    cat key authority.pem >server.pem
    for name in a b c; do
        for n in 0 1; do
            head -c 600000 /dev/urandom >$name$n.bin
            echo $n >$name$n.cls
        done
        tar -cf $name.tar $name?.*
    done
    ff -f lavfi -i testsrc=s=64x48 -frames:v 1 a.png
}

setup() {
    set -o pipefail
    unset "${!HF_@}" http_proxy https_proxy all_proxy HTTPS_PROXY ALL_PROXY REQUESTS_CA_BUNDLE CURL_CA_BUNDLE XDG_CACHE_HOME
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{?.tar,a.png} .
    mkfifo port
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/python/store.py" "$BATS_FILE_TMPDIR/server.pem" >port 2>>log 3>&- &
    SERVER=$!
    URL=https://127.0.0.1:$(head -n 1 port)
    LOGIN=${URL/\/\//\/\/user:sesame@}
    export SSL_CERT_FILE=$BATS_FILE_TMPDIR/authority.pem HF_ENDPOINT=$URL HOME=$PWD NETRC=$PWD/netrc
}

teardown() {
    kill "$SERVER" 2>/dev/null || true
}

content() {
    tensorcat --select bin --to raw | cksum
}

# holds SHARD...: standard input has the samples of these.
holds() {
    same "$(content)" "$(shardcat "$@" | content)"
}

# downloads: how many shards' worth the store has sent since the last call.
downloads() {
    awk '$1 == "store" { n += $4 } END { print int(n / 1200000) }' log
    : >log
}

@test "shards behind a token, a redirect and a private authority outlast an outage, and come once through --cache" {
    echo 5 >outage
    command=(shardcat --header 'Authorization: Bearer sesame' --cache cache "$URL/{a,b,c}.tar")
    "${command[@]}" 2>err | holds a.tar b.tar c.tar
    same "$(grep -c 'warning: .*trying again for up to 600 s' err) $(wc -l <err)" '1 1'
    run ! grep '^store .* Bearer' log
    : >log
    "${command[@]}" --repeat | tensorcat --head 12 | holds a.tar b.tar c.tar a.tar b.tar c.tar
    same "$(grep -c ^gate log) $(downloads)" '3 0'
    run ! grep -r sesame cache
}

@test "no name keeps a password or a token" {
    url="$LOGIN/a.png?v=1&token=sesame"
    printf 'path\n%s\n' "$url" >rows.csv
    same "$(imgcodec decode "$url" --manifest rows.csv | query '.key, .meta.source' | uniq)" "$URL/a.png?v=1"
    same "$(imgcodec check "$url" | jq -r .source)" "$URL/a.png?v=1"
    imgcodec decode -o 'out/{key}.stream' "$url"
    same "$(find out -name '*sesame*')" ''
    for option in '' --manifest --files-from --mean-file --seed; do
        run ! vread a.png $option "$url"
        [[ $output == *vread:* && $output != *sesame* ]]
    done
    fails 2 '^vread: --header: expected' vread --header sesame a.png
    fails 2 'unknown option --heder;' vread --heder='A: sesame' a.png
}

@test "a report with names in full resumes, and a line stands for one input of its name" {
    jq -nc --arg url "$LOGIN/a.tar?token=old" '{source: $url, status: "ok"}' >report
    same "$(shardcat check --resume report "$LOGIN/a.tar?token=new")" ''
    printf '{"source":"pipe:x.tar","retry":true}\n{"source":"pipe:x.tar"}\n' >report
    shardcat check --resume report 'pipe:touch ran-'{0,1,2}'; : x.tar; cat a.tar'
    same "$(echo ran-*)" 'ran-0 ran-2'
}

@test "logins come from a file of headers or from .netrc, and a certificate must be trusted" {
    fails 1 'status 401' shardcat "$URL/a.tar"
    printf '\xef\xbb\xbf# mine\r\nAuthorization: Bearer sesame\r\n' >headers
    shardcat --header @headers "$URL/a.tar" | holds a.tar
    echo 'default login user password sesame' >netrc
    shardcat "$URL/a.tar" | holds a.tar
    same "$(awk '$1 == "store" { print $5 }' log | uniq)" None
    SSL_CERT_FILE='' fails 1 certificate shardcat "$URL/a.tar"
}

@test "the Hub's files are read with its token" {
    cp a.png 'a #1.png'
    HF_TOKEN=sesame shardcat 'hf://datasets/o/n/{a,b}.tar' | holds a.tar b.tar
    mkdir -p .cache/huggingface
    echo sesame >.cache/huggingface/token
    imgcodec info 'hf://datasets/o/n@refs/pr/2/a #1.png'
    grep -F 'gate /datasets/o/n/resolve/refs%2Fpr%2F2/a%20%231.png 302' log
    fails 1 'expected hf://datasets' shardcat hf://o/n/a.tar
}

@test "a wait that the server asks for is kept, up to --retry-seconds" {
    for header in 'Retry-After: 2' 'RateLimit: "resolvers";r=0;t=1'; do
        echo "$header" >busy
        SECONDS=0
        imgcodec info "$LOGIN/a.png"
        [ $SECONDS -ge 2 ]
    done
    echo 'Retry-After: 3600' >busy
    timeout 60 imgcodec info --retry-seconds 1 "$LOGIN/a.png"
}

@test "a lost download is no damage, and is tried again on resuming" {
    echo 2 >outage
    run -1 shardcat check --retry-seconds 0 -o report "$LOGIN/a.tar"
    same "$(jq -c '[.status, .retry]' report)" '["unreadable",true]'
    sleep 2
    same "$(shardcat check --resume report "$LOGIN/a.tar" | jq -r .status)" ok
}

@test "a drop inside the headers is retried, and an expired redirect is followed again" {
    touch halfway
    shardcat "$LOGIN/a.tar" | holds a.tar
    : >log
    echo 0.5 >outage
    { eventually test ! -e outage && touch expire; } &
    shardcat "$LOGIN/a.tar" | holds a.tar
    same "$(grep -c '^store .* 403' log) $(grep -c ^gate log)" '1 2'
}

@test "connections are reused, and gzip as an encoding is undone" {
    imgcodec decode -j 1 "$LOGIN/a.png?n="{1..20} >/dev/null
    same "$(grep -c connection log)" 2
    gzip <a.png >b.png
    touch encoded
    same "$(imgcodec decode "$LOGIN/b.png" | tensorcat --to raw | cksum)" "$(imgcodec decode a.png | tensorcat --to raw | cksum)"
}

@test "large members that are not wanted are not fetched" {
    head -c 8M /dev/zero | tee 0.bin 1.bin >2.bin
    seq 1 | tee 0.cls 1.cls >2.cls
    tar -cf big.tar [012].*
    same "$(shardcat --select cls "$LOGIN/big.tar" | keys)" '0 1 2'
    same "$(awk '$1 == "store" && n++ && $4 > 1e6' log) $(grep -c ^store log)" ' 4'
}

@test "a copy yields to a changed shard, and serves when the server is down" {
    shardcat --cache cache "$LOGIN/a.tar" >/dev/null
    cp b.tar a.tar
    shardcat --cache cache "$LOGIN/a.tar" | holds b.tar
    kill "$SERVER"
    shardcat --cache cache "$LOGIN/a.tar" 2>err | holds b.tar
    grep 'serve unchecked' err
    fails 1 'gave up' shardcat --cache cache --retry-seconds 0 "$LOGIN/a.tar?share_token=another"
}

@test "the cache keeps only whole shards, drops the least recently used, and leaves other files alone" {
    mkdir cache
    echo mine >cache/notes
    for name in a b a c a b; do
        shardcat --cache cache --cache-size 3M "$LOGIN/$name.tar" | holds $name.tar
        found+=$(downloads)
        sleep 0.02
    done
    same "$found $(cat cache/notes)" '110101 mine'
    for _ in 1 2; do
        run -1 shardcat list --cache cache 'pipe:echo cut >>runs; head -c 700000 a.tar'
        shardcat list --cache cache 'pipe:echo whole >>runs; cat a.tar'
    done
    same "$(xargs <runs)" 'cut whole cut'
    shardcat --cache a.png/cache "$LOGIN/a.tar" 2>err | holds a.tar
    grep 'warning: it is not kept' err
}

@test "the next shard is opened while this one is read" {
    shardcat 'pipe:head -c 9999 a.tar; timeout 20 sh -c "until test -e next; do sleep .05; done" && tail -c +10000 a.tar' \
        'pipe:touch next; cat b.tar' | holds a.tar b.tar
}
