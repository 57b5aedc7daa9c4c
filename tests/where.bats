#!/usr/bin/env bats
# --where, on rows, samples and records.

load common

# The keys of the records on standard input.
keys() {
    query .key | paste -sd ' '
}

picture() {
    printf 'P5 1 1 255 x' >"$1"
}

# kept EXPRESSION [OPTION...]: of rows.csv
kept() {
    imgcodec decode --manifest rows.csv --where "$@" | keys
}

make_rows() {
    picture a.pgm
    printf '%s\n' path,key,score,id a.pgm,a,10,007 'a.pgm,b, .5 ,7' a.pgm,c,,NaN a.pgm,d,1e2,-3 >rows.csv
}

# Six samples in a folder and in all.tar. The first one's picture does not decode.
make_samples() {
    mkdir files
    for n in 0 1 2 3 4 5; do
        picture files/s$n.pgm
        echo $((n % 3)) >files/s$n.cls
        echo "{\"score\": $n}" >files/s$n.json
        printf 'caption %d' $n | gzip >files/s$n.en.txt.gz
        printf '\x81\xa1n%b' "\\x0$n" >files/s$n.mp
    done
    echo broken >files/s0.pgm
    (cd files && tar -cf ../all.tar -- *)
}

GOOD='.json.score > 1 and .cls != 0'

@test "a row's numbers are numbers, its empty cells null, and its names text" {
    make_rows
    same "$(kept '.score > 9')" "a d"
    same "$(kept '.score == 0.5 or .score == null')" "b c"
    same "$(kept '.id | type == "string"')" "a c"
    same "$(kept 'false, .key == "b" # any result will do')" b
    printf '%s\n' 'path;key;score' 'a.pgm;a;1,5' 'a.pgm;b;0,25' >rows.csv
    same "$(kept '.score > 1')" a
}

@test "rows are chosen before they are divided, and one that is left out cannot be bad" {
    make_rows
    echo ,e,0,0 >>rows.csv
    same "$(kept '.score > 0' --part 1/2)" b
}

@test "JSON Lines are seen as they are, and passed on unchanged" {
    picture a.pgm
    printf '{"path":"a.pgm","id":%s,"tags":%s}\n' 9007199254740993 '["cat"]' 2 '[]' >rows.jsonl
    same "$(imgcodec decode --manifest rows.jsonl --where '.tags[] == "cat"' | tensorcat --select meta --to raw)" \
        '{"id":9007199254740993,"tags":["cat"]}'
}

@test "samples are chosen as stored, before their pictures are decoded" {
    make_samples
    for options in '' --raw '--select pgm' '--rename cls=label' '--handler json=false --select pgm'; do
        # shellcheck disable=SC2086 # several words
        same "$(shardcat --where "$GOOD" $options all.tar | keys)" "s2 s4 s5"
    done
    same "$(shardcat --select pgm --where '.["en.txt.gz"] == "caption 3"' all.tar | query '.tensors | keys')" '["pgm"]'
    same "$(shardcat --where '.mp.n == 4 or .key == "s1"' all.tar | keys)" "s1 s4"
}

@test "records are chosen before they are selected and counted" {
    make_samples
    shardcat --select cls,json,mp all.tar >all.stream
    same "$(tensorcat --where "$GOOD" --select mp --head 2 all.stream | keys)" "s2 s4"
    same "$(tensorcat --batch 2 all.stream | tensorcat --where '.cls == [2, 0]' | keys)" '["s2","s3"]'
}

@test "pack chooses among folders, archives and records, and sees its labels" {
    make_samples
    shardcat --select cls,json all.tar >all.stream
    for input in files all.tar all.stream; do
        shardcat pack --where "$GOOD" -o kept.tar $input
        same "$(shardcat kept.tar | keys)" "s2 s4 s5"
    done
    printf 's%d,%d\n' 0 1 1 7 2 1 3 7 4 1 5 1 >labels.csv
    shardcat pack --labels labels.csv --where '.cls == 7' -o kept.tar files
    same "$(shardcat kept.tar | keys)" "s1 s3"
}

@test "--even takes an index of the subset" {
    make_samples
    shardcat index -o all.json all.tar
    shardcat index --where "$GOOD" -o good.json all.json
    same "$(jq .wids_version good.json)" null
    same "$(shardcat good.json | keys)" "s2 s4 s5"
    same "$(shardcat --select pgm --where "$GOOD" all.json | keys)" "s2 s4 s5"
    same "$(shardcat --even --part 1/2 good.json | values_of valid)" "true false"
    fails 2 'even needs .* shardcat index --where' shardcat --even --where "$GOOD" all.json
}

values_of() {
    query ".tensors.$1.value" | paste -sd ' '
}

@test "an expression that fails costs its input, and so does JSON that is broken" {
    make_rows
    run --separate-stderr -1 kept '.id + 1'
    same "$output" "b d"
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == *'rows.csv: line 2: --where: string ("007") and number (1) cannot be added'* ]]
    make_samples
    echo '1, "cls": 1' >files/s3.json
    (cd files && tar -cf ../all.tar -- *)
    run --separate-stderr -1 shardcat --raw --where "$GOOD" -o kept.stream all.tar
    [[ $stderr == *'all.tar: s3: json: '* ]]
    same "$(keys <kept.stream)" "s2 s4 s5"
    run -1 shardcat index --where "$GOOD" -o good.json all.tar
    [ ! -e good.json ]
}

@test "halting costs only its own input" {
    picture a.pgm
    { echo path,key,n && seq 99 | sed 's/.*/a.pgm,k&,&/'; } >rows.csv
    for word in halt halt_error '[.n] | halt_error(3)'; do
        GLIBC_TUNABLES=glibc.malloc.tcache_count=0 run --separate-stderr -1 kept "if .n % 7 == 0 then $word else true end"
        same "$(wc -w <<<"$output")" 85
        [[ $stderr == *'line 8: --where: it halted'* ]]
    done
}

@test "misuse, and keeping nothing" {
    make_rows
    fails 2 '--where .a >: jq cannot compile it: syntax error' tensorcat --where '.a >'
    fails 2 'nothing/0 is not defined$' tensorcat --where nothing
    fails 2 'cannot compile' tensorcat --where ''
    fails 2 'one expression' tensorcat --where true --where true
    fails 2 'a file named outside it' imgcodec decode --manifest rows.csv --where true a.pgm
    fails 0 'warning: --where kept nothing' imgcodec decode --manifest rows.csv --where .scroe
}

@test "an expression can read nothing but its input" {
    make_rows
    echo 'def length: 99;' | tee .jq >own.jq
    # shellcheck disable=SC2016 # jq's variables
    same "$(HOME=$PWD SECRET=1 kept '(.key | length) == 1 and env == {} and $ENV == {}')" "a b c d"
    fails 2 'cannot compile' tensorcat --where 'include "own"; true'
    for word in now input inputs input_filename '"own" | modulemeta' get_search_list; do
        fails 1 'can read nothing but its input' imgcodec decode --manifest rows.csv --part 0/4 --where "$word"
    done
}

@test "a build for debugging does not link libjq either" {
    cc -O0 -D_GNU_SOURCE -I "$BATS_TEST_DIRNAME/../lib" -c "$BATS_TEST_DIRNAME/../lib/select/where.c"
    same "$(nm where.o | grep -c ' U j[qv]_')" 0
}
