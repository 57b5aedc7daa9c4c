#!/usr/bin/env bats
# Tables of inputs: their columns, the ways in which they are saved, and their mistakes.

load common
load videos

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    [ -e "$BATS_FILE_TMPDIR/a.mp4" ] || film "$BATS_FILE_TMPDIR/a.mp4" "${SOUND[@]}" "${H264[@]}"
    cp "$BATS_FILE_TMPDIR/a.mp4" .
}

# table FORMAT: writes it to t.csv, with printf's escapes.
table() {
    printf '%b' "$1" >t.csv
}

# rows FILTER: jq over the record for each row of t.csv, with a bar between.
rows() {
    vread --chunk all --width 2 --manifest t.csv | query "$1" | paste -sd '|'
}

@test "a row selects its segment, and names it in shortest seconds" {
    table 'path,start,end\na.mp4,0.20,0.4\na.mp4,0:01.8,\na.mp4,,2/25\n'
    same "$(rows .key)" 'a.mp4@0.2-0.4|a.mp4@1.8-|a.mp4@-0.08'
    same "$(shown --manifest t.csv)" "5 6 7 8 9 45 46 47 0 1"
}

@test "paths are relative to the table, and keys are as written" {
    mkdir set
    mv a.mp4 'set/b, é.mp4'
    printf 'path,key\n"b, é.mp4",\n%s,mine\n' "\"$PWD/set/b, é.mp4\"" >set/t.csv
    same "$(vread --index 0 --manifest set/t.csv | query .key | paste -sd '|')" 'b, é.mp4|mine'
}

@test "a label is an int if it is a whole number, and else text" {
    table 'path,label\na.mp4,7\na.mp4,-1\na.mp4,3.0\na.mp4,2.5\na.mp4,dog\na.mp4,\n'
    same "$(rows '[.meta["label:kind"], .tensors.label.value]')" \
        '["int",7]|["int",-1]|["int",3]|["text","2.5"]|["text","dog"]|[null,null]'
}

@test "other columns travel in meta: cells as strings, JSON values as written" {
    table 'id,path,Note\n007,a.mp4,"two\nlines, ""quoted"""\n'
    same "$(rows .tensors.meta.value)" '{"id":"007","Note":"two\nlines, \"quoted\""}'
    table '{"path":"a.mp4","id":12345678901234567891,"box":[1.50,null],"label":"7"}\n'
    same "$(vread --index 0 --manifest t.csv | tensorcat --select meta --to raw)" \
        '{"id":12345678901234567891,"box":[1.50,null]}'
    same "$(rows '.meta["label:kind"]')" text
}

@test "however a table is saved, it gives the same records" {
    table 'path,start,end,label\na.mp4,0.5,1.25,3\na.mp4,1,1.5,cat\n'
    vread --width 2 --manifest t.csv >expected
    for form in \
        '\xef\xbb\xbfPath,START,End,Label\r\na.mp4,0.5,1.25,3\r\na.mp4,1,1.5,cat' \
        'Clips, March;;;\n;;;\npath;start;end;label\na.mp4;0,5;1,25;3\n;;;\na.mp4;1;1,5;cat\n' \
        'path\tstart\tend\tlabel\ra.mp4\t0.5\t1.25\t3\r\ra.mp4\t1\t1.5\tcat\r' \
        'label, end, start, path,,\n3, "1,25", "0,5", a.mp4,,\ncat, "1,5", 1, a.mp4,,\n' \
        ',path,start,end,label\n0,a.mp4,0.5,1.25,3.0\n1,a.mp4,1.0,1.5,cat\n' \
        '{"path":"a.mp4","start":5e-1,"end":"1.25","label":3}\n\n{"label":"cat","path":"a.mp4","start":1,"end":1.5}\n'; do
        table "$form"
        vread --width 2 --manifest t.csv | cmp - expected
    done
}

@test "a cell that only starts with a quotation does not swallow the rows below" {
    table 'path\tlabel\na.mp4\t"Stop" she said\na.mp4\tplain\na.mp4\the said "go"\n'
    same "$(rows .tensors.label.value)" '"Stop" she said|plain|he said "go"'
}

@test "a bad row is named by its line, and the rest go on" {
    table 'path,start,end\n\na.mp4,soon,\n,0,1\na.mp4,1,0.5\ngone.mp4,,\na.mp4,0,1,2\na.mp4,0,0.04\n'
    run -1 --separate-stderr vread -o out --manifest t.csv
    # shellcheck disable=SC2154 # run sets it
    same "$(grep -o 't.csv: line [0-9]*' <<<"$stderr" | cut -d ' ' -f 3 | xargs)" "3 4 5 6 7"
    same "$(shown --on-error skip --manifest t.csv)" 0
}

@test "a cell below the header that looks like a header is only a cell" {
    table 'path,label\na.mp4,"x;\tpath\t;y"\n'
    same "$(rows .key)" a.mp4
    table 'x;\tpath\t;y\na.mp4\n'
    fails 1 'line 1 is ambiguous: two separators' vread --manifest t.csv
}

@test "a table that cannot be read says why" {
    table 'file,label\na.mp4,1\n'
    fails 1 "t.csv: .*no 'path' column" vread --manifest t.csv
    table 'path,label\na.mp4,caf\xe9\n'
    fails 1 'line 2 is not UTF-8' vread --manifest t.csv
    table '\xff\xfep\x00a\x00t\x00h\x00'
    fails 1 'UTF-16' vread --manifest t.csv
    table 'path,Path\na.mp4,a.mp4\n'
    fails 1 'ambiguous' vread --manifest t.csv
    table 'path,start\na.mp4,"1,234"\n'
    fails 1 "line 2: .*'1,234' is ambiguous" vread --manifest t.csv
    table 'path,label\na.mp4,"open\na.mp4,2\n'
    fails 1 'line 2: a quote is never closed' vread --manifest t.csv
    table '[{"path":"a.mp4"}]'
    fails 1 'JSON array' vread --manifest t.csv
    table 'path\n'
    fails 1 'no rows' vread --manifest t.csv
}

@test "the other tools, and audio, take a row's segment and label too" {
    table 'path,start,end,label\na.mp4,1,1.2,4\n'
    same "$(clipsample --frames 2 --manifest t.csv | query '.tensors | [.["video:index", "label"].value]')" '[[[25,29]],4]'
    same "$(vpts --manifest t.csv | awk 'NR > 1 { print $(NF - 4) }' | xargs)" "$(span 25 29)"
    same "$(vread --no-video --manifest t.csv | query .tensors.audio.shape)" '[8820,1]'
    ff -i a.mp4 -frames:v 1 a.png
    table 'path,label\na.png,cat\n'
    same "$(imgcodec decode --manifest t.csv | query '[.key, .tensors.label.value]')" '["a.png","cat"]'
}

@test "comments and Markdown fences are passed over" {
    table '# clips\n\n{"path": "a.mp4"}\n// more\n{"path": "a.mp4", "key": "b"}\n'
    same "$(rows .key)" 'a.mp4|b'
    local fence=$'\x60\x60\x60'
    table "${fence}json\n{\"path\": \"a.mp4\"}\n$fence\n"
    same "$(rows .key)" a.mp4
    table "${fence}csv\r\npath,label\r\na.mp4,1E+01\r\n$fence\r\n"
    same "$(rows .tensors.label.value)" 10
}

@test "a path is found whichever way its accents are spelled" {
    mkdir $'\xc3\xa0'
    cp a.mp4 $'\xc3\xa0/e\xcc\x81.mp4'
    table 'path,key\na\xcc\x80/\xc3\xa9.mp4,k\n'
    same "$(rows '[.key, .meta.source]')" $'["k","\xc3\xa0/e\xcc\x81.mp4"]'
    table 'path\n\xc3\xa0/\xc3\xa8.mp4\n'
    fails 1 'No such file' vread --manifest t.csv
}

@test "a list may have blanks after its names, other accents and old line ends" {
    cp a.mp4 'a.mp4 '
    cp a.mp4 $'e\xcc\x81.mp4'
    printf 'a.mp4 \r\xc3\xa9.mp4 \t\r' >list
    same "$(clipsample --plan --files-from list | jq -r .key | paste -sd '|')" $'a.mp4 |e\xcc\x81.mp4'
    vpts --check -o report a.mp4
    fails 1 'it is a report' vread --files-from report
}

@test "--column names columns by heading, number or template" {
    cp a.mp4 v_0007.mp4
    table '# made in May\n# id, from, secs, said\n7, 1, 0.08, "a, b"\n'
    local found
    found=$(vread --chunk all --manifest t.csv --column 'path=v_{id:04}.mp4' --column start=from --column duration=3 \
        --column text=said | query '[.key, .tensors["video:index", "text", "meta"].value]')
    same "$found" '["v_0007.mp4@1-1.08",[25,26],"a, b",{"id":"7"}]'
    table 'a|"Never closed\na|he said"\n'
    same "$(vread --index 0 --manifest t.csv --column 'path={1}.mp4' --column text=2 | query .tensors.text.value | paste -sd '|')" \
        '"Never closed|he said"'
    table 'a.mp4 12\n'
    same "$(gzip <t.csv | vread --index 0 --manifest - --column path=1 --column label=2 | query .tensors.label.value)" 12
    table 'path,n\na.mp4,x\n'
    fails 2 "no column 'kind', only 'path', 'n'" vread --manifest t.csv --column label=kind
    fails 1 "line 2: .*'x', is no whole number" vread --manifest t.csv --column 'key={n:03}'
    fails 2 'apply to a table' vread --column label=n a.mp4
}

@test "a column that may be a start is never passed over" {
    local name
    for name in time_start startTime 'Begin (s)' ONSET; do
        table "path,$name\na.mp4,1\n"
        fails 2 'give --column .?start=.*give --column start=$' vread --manifest t.csv
    done
    same "$(vread --index 0 --column start= --manifest t.csv | query .key)" a.mp4
    table 'path,restarts,beginner\na.mp4,1,2\n'
    same "$(rows .key)" a.mp4
}

@test "an audit is a manifest, whose rows of one file get one verdict" {
    table 'path,start\na.mp4,0\ngone.mp4,\na.mp4,1\n'
    run -1 vpts --check -o report.jsonl --manifest t.csv
    same "$(jq -r '(.key // .source) + " " + .status' report.jsonl | xargs)" 'a.mp4@0- ok gone.mp4 unreadable a.mp4@1- ok'
    mkdir away
    vpts --check -o away/report.jsonl a.mp4
    same "$(vread --index 0 --manifest away/report.jsonl | query '[.key, .tensors.meta.value.status]')" '["a.mp4","ok"]'
}

@test "a row's box is cut first, and --classes numbers its words" {
    table 'path,b,label\na.mp4,"3,1,20,10",cat\na.mp4,"9000,0,1,1",cat\na.mp4,,yak\n'
    printf 'ant\r\ncat\r\n' >classes.txt
    run -1 --separate-stderr vread --index 0 -o out --manifest t.csv --column box=b --classes classes.txt
    [[ $stderr == *'leaves a picture'*"lacks the label 'yak'"* ]]
    same "$(query '[.tensors.video.shape, .tensors.label.value]' <out)" '[[1,10,20,3],1]'
    cmp <(tensorcat --select video --to raw out) <(vread --index 0 --box 3,1,20,10 a.mp4 | tensorcat --to raw)
    printf 'ant\n\ncat\n' >classes.txt
    fails 2 'line 2 is empty' vread --manifest t.csv --classes classes.txt
}

@test "rows that share a file give what each gives alone, for one scan of it" {
    local file start bytes
    ff -stream_loop 24 -i a.mp4 -c:v copy -c:a libmp3lame long.mkv -vn long.mp3
    for file in long.mkv long.mp3; do
        table "path,start,end\n$(for start in 41 42 43 2 30 31; do printf '%s,%s,%s\\n' $file $start $((start + 1)); done)"
        for start in 41 42 43 2 30 31; do
            vread --audio --chunk all --start $start --end $((start + 1)) $file
        done >alone
        vread -j 3 --audio --chunk all --manifest t.csv >together
        cmp <(tensorcat --stats alone | cut -f 2-) <(tensorcat --stats together | cut -f 2-)
    done
    table "path,start,end\n$(for start in $(seq 0 2 40); do printf 'long.mkv,%s,%s.1\\n' "$start" "$start"; done)"
    bytes=$(bash -c 'clipsample --frames 1 --manifest t.csv >/dev/null; cat /proc/$$/io; true' | awk '/^rchar/ { print $2 }')
    [ "$bytes" -lt $((10 * $(wc -c <long.mkv) + 1000000)) ]
}
