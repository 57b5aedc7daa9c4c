#!/usr/bin/env bats

load common
load records

three() {
    record a ab
    record b cd
    record c ef
}

# A record with a field of each sort, and attributes of one of them.
mixed() {
    safetensors '{"__metadata__":{"key":"m","note":"n","t:kind":"text","j:kind":"json","v:unit":"mm"},
        "v":{"dtype":"F32","shape":[3],"data_offsets":[0,12]},
        "v:id":{"dtype":"U64","shape":[],"data_offsets":[12,20]},
        "t":{"dtype":"U8","shape":[4],"data_offsets":[20,24]},
        "j":{"dtype":"U8","shape":[9],"data_offsets":[24,33]}}' \
        '\x00\x00\x80\x3f\x00\x00\x40\x40\x00\x00\xc0\x7f\xff\xff\xff\xff\xff\xff\xff\xffé\n"[1,\nNaN ]'
}

@test "tensorcat: a copy is padded to 64 bytes, and a copy of that is the same" {
    mixed | tensorcat >once
    same $((($(wc -c <once) - 33) % 64)) 0
    tensorcat once | cmp - once
    same "$(cat once once | keys)" "m m"
}

@test "tensorcat: an empty stream is a stream" {
    same "$(tensorcat </dev/null | wc -c)" 0
}

@test "tensorcat: plain safetensors and npy files are records keyed by their names" {
    safetensors '{"w":{"dtype":"I8","shape":[1,2],"data_offsets":[0,2]}}' '\xff\x02' >w.safetensors
    npy '<i2' '2,' '\x01\x00\xfe\xff' >a.npy
    same "$(tensorcat w.safetensors | query '[.key, .meta.format, .tensors.w.value]')" \
        '["w.safetensors","decant/1",[[-1,2]]]'
    same "$(tensorcat a.npy | query '[.meta.source, .tensors.array.dtype, .tensors.array.value]')" \
        '["a.npy","I16",[1,-2]]'
}

@test "tensorcat: --json is strict, with text inline and large tensors left out" {
    mixed | tensorcat --json >line
    same "$(wc -l <line)" 1
    same "$(jq -c '.tensors | [.v.value, .t.value, .j.value]' line)" '[[1,3,null],"é\n\"",[1,null]]'
    grep -q '"value":18446744073709551615' line
    same "$(record big "$(printf %2000s '')" | query .tensors.x)" '{"dtype":"U8","shape":[2000]}'
}

@test "tensorcat: --list has a row for each tensor and obeys no escape in a key" {
    mixed | tensorcat --list >list
    grep -Eq '^ +v +F32 +\[3\] +1 3 nan$' list
    grep -Fq 'é\n"' list
    grep -q 'v:unit=mm' list
    same "$(record '\u001b[2J' | tensorcat -l | sed -n 1p)" '\x1b[2J'
}

@test "tensorcat: --stats has one heading, and counts what is not finite" {
    { mixed && mixed; } | tensorcat --stats | tr '\t' ' ' >stats
    same "$(grep -c '^key tensor dtype shape min max mean std nonfinite$' stats)" 1
    same "$(grep -c '^m v F32 \[3\] 1 3 2 1 1$' stats)" 2
    same "$(wc -l <stats)" 5
}

@test "tensorcat: --select keeps a field with its attributes, and offers the others" {
    mixed >m
    same "$(tensorcat --select v,t m | query '[.tensors, .meta | keys]')" \
        '[["t","v","v:id"],["format","key","note","source","t:kind","v:unit"]]'
    fails 1 "no field 'q'; it has v, t, j" tensorcat --select v,q m
}

@test "tensorcat: --head stops before later damage, and on a pipe that never ends" {
    { three && echo rubbish; } >s
    tensorcat --head 2 s >out
    same "$(keys <out)" "a b"
    same "$(tensorcat --head 0 s | wc -c)" 0
    same "$(tensorcat --head 4 < <(while three; do :; done 2>/dev/null) | keys)" "a b c a"
}

@test "tensorcat: --batch stacks, and --drop-last leaves out a short batch" {
    same "$(three | tensorcat --batch 2 | query '[.key, .tensors.x.value]' | paste -sd ' ')" \
        '["[\"a\",\"b\"]",[[97,98],[99,100]]] ["[\"c\"]",[[101,102]]]'
    same "$(three | tensorcat --batch 2 --drop-last | query .tensors.x.shape)" '[2,2]'
    same "$(three | tensorcat --batch 1 | tensorcat --batch 3 | query .tensors.x.shape)" '[3,1,2]'
}

@test "tensorcat: --batch joins text, json and bytes of unequal lengths" {
    joined() {
        { record a 1 "$1" && record b '[2]' "$1"; } | tensorcat --batch 2 |
            query '[.meta["x:kind"], .tensors[].value]'
    }
    same "$(joined text)" '["json",["1","[2]"]]'
    same "$(joined json)" '["json",[1,[2]]]'
    same "$(joined bytes)" '["bytes",[1,3],[49,91,50,93]]'
}

@test "tensorcat: a record of another shape stops --batch" {
    { record a && record b && record c && record d abc && record e && record f; } >s
    run -1 bash -c 'tensorcat --batch 2 --on-error skip s >out'
    [[ $output == "tensorcat: s: d: x is U8 [3], but its batch holds U8 [2]; "* ]]
    same "$(keys <out)" '["a","b"]'
}

@test "tensorcat: --batch blames the record with other fields, wherever in a batch it comes" {
    { record a a text && record b && record c && record d && record e x bytes && record f a text && record g && record h; } >s
    run -1 tensorcat --batch 3 -o out s
    same "$(cut -d ' ' -f 3 <<<"$output" | head -n 3 | sort | xargs)" 'a: e: f:'
    same "$(keys <out)" '["b","c","d"] ["g","h"]'
    run -1 tensorcat --batch 3 --on-error stop s
    same "$output" "tensorcat: s: b: x is array, but its batch holds text"
}

@test "tensorcat: shapes may change from one batch to the next" {
    same "$({ record a && record b && record c abc && record d abc; } | tensorcat --batch 2 | keys)" '["a","b"] ["c","d"]'
}

@test "tensorcat: --to raw and --to npy give the main tensor" {
    same "$(three | tensorcat --to raw)" abcdef
    mixed >m
    tensorcat --select v --to npy -o v.npy m
    grep -aq "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }" v.npy
    same "$(query .tensors.array.value <v.npy)" '[1,3,null]'
    fails 1 'choose one field with --select' tensorcat --to raw m
}

@test "tensorcat: --to npy widens bfloat16" {
    safetensors '{"h":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]}}' '\x20\xc0' >h
    same "$(tensorcat --to npy h | query '.tensors.array | [.dtype, .value]')" '["F32",[-2.5]]'
}

@test "tensorcat: a file that holds one record takes no second" {
    three >s
    for format in safetensors npy; do
        run -1 tensorcat --to $format -o one s
        [[ $output == *"can hold only one"* ]]
        tensorcat --to $format -o "{key}.$format" s
        same "$(tensorcat --to raw "c.$format")" ef
    done
}

@test "tensorcat: a cut stream gives its whole records, then says where" {
    three | head -c -1 >cut.stream
    for input in cut.stream -; do
        run -1 --separate-stderr tensorcat --to raw "$input" < <(cat cut.stream)
        same "$output" abcd
        # shellcheck disable=SC2154
        [[ $stderr == "tensorcat: $input: record 2 at byte "*": ends inside its data, after 1 of 2 bytes" ]]
    done
}

@test "tensorcat: --list notices a cut in data that it does not show" {
    record a "$(printf %70000s '')" | head -c -1 >cut.stream
    fails 1 'ends inside its data' tensorcat --list cut.stream
    fails 1 'ends inside its data' tensorcat --list < <(cat cut.stream)
}

@test "tensorcat: a copy leaves out a record whose text or JSON is broken" {
    fails 1 'x: not valid JSON' tensorcat < <(record a '{' json)
    fails 1 'x: not valid JSON' tensorcat --to safetensors < <(record a '{' json)
    record a '\xff' text | sed 's/\[4\]/[1]/; s/,4\]/,1]/' >bad.stream
    fails 1 'x: the text is not UTF-8' tensorcat bad.stream
    same "$(tensorcat --to raw bad.stream | bytes)" 255

    { record a NaN json && record b '{' json && record c '[[1]]' json; } >three.stream
    same "$(tensorcat --on-error skip three.stream | keys)" "a c"
}

@test "tensorcat: what is not a record is named" {
    echo 'some plain text' >notes
    fails 1 '^tensorcat: notes: not a record' tensorcat notes
    fails 1 'no tensor type' tensorcat < <(npy '<c8' '1,' 12345678)
    fails 1 'x: not valid JSON' tensorcat --json < <(record a '{' json)
}

@test "tensorcat: options that disagree are misuse" {
    fails 2 'only one of' tensorcat --list --json s
    fails 2 'applies to --batch' tensorcat --drop-last s
    fails 2 'takes one field' tensorcat --to npy --select a,b s
    fails 2 'expected npy' tensorcat --to csv s
    fails 2 'from 1 up' tensorcat --batch 0 s
}
