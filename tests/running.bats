#!/usr/bin/env bats
# What every tool shares: inputs, outputs, errors, signals and limits.

load common
load records

TOOLS=(vread vpts clipsample tensorcat)

# arrays NAME...: npy files, which tensorcat keys by their paths.
arrays() {
    local name
    for name; do
        [[ $name != */* ]] || mkdir -p "${name%/*}"
        npy '|u1' '2,' ab >"./$name"
    done
}

# on_terminal COMMAND: what it shows there.
on_terminal() {
    SHELL=$BASH script -qec "$1" /dev/null </dev/null | tr -d '\r'
}

@test "inputs: a folder is walked in byte order, by extension, without hidden files or loops" {
    arrays d/b.npy d/B.NPY d/a/z.npy d/.hidden.npy d/.git/x.npy d/notes.txt
    ln -s .. d/a/up
    same "$(tensorcat d | keys)" "d/B.NPY d/a/z.npy d/b.npy"
    same "$(tensorcat d/notes.txt d/a/../.git/ | keys)" "d/notes.txt d/a/../.git/x.npy"
    mkdir empty
    fails 1 '^vread: empty: the folder has no video or audio files' vread empty
}

@test "inputs: --files-from takes a BOM, CRLF and blank lines" {
    arrays a 'b c' d
    printf '\xef\xbb\xbfb c\r\n\r\n \nd' >list
    same "$(tensorcat a --files-from list | keys)" "a b c d"
    same "$(tensorcat --files-from - <list | keys)" "b c d"
    fails 1 '^tensorcat: absent: No such file' tensorcat --files-from absent
}

@test "inputs: -0 takes any name, and a list that needs it says so" {
    arrays $'a\nb' $'c\r' ' '
    printf '%s\0' $'a\nb' $'c\r' ' ' >list
    same "$(tensorcat -0 --files-from list | query '[.key]' | paste -sd ,)" '["a\nb"],["c\r"],[" "]'
    fails 1 'give -0' tensorcat --files-from list
}

@test "inputs: --part deals them out in turn" {
    arrays d/{0..4}.npy
    same "$(tensorcat --part 0/3 d | keys)" "d/0.npy d/3.npy"
    same "$(tensorcat --part 2/3 d | keys)" "d/2.npy"
    tensorcat --part 7/8 d >out
    [ ! -s out ]
    fails 2 'I from 0 to N-1' tensorcat --part 3/3 d
}

@test "inputs: awkward names are files, and come back as they were" {
    y4m 1 >video
    for name in '-dash' 'concat:a|b' '%d {n}.mp4' $'caf\xe9 100%'; do
        cp video "./$name"
        vread -o 'out/{key}' -- "$name"
        [ -s "out/$name" ]
    done
    same "$(query '[.key, .meta["key:escaped"]]' <out/caf*)" '["caf%E9 100%25","percent"]'
    fails 1 '^vread: a\\nb\\x1b: No such file' vread $'a\nb\e'
}

@test "running: neither -j nor --memory changes a byte" {
    mkdir d
    for i in 1 2 3 4 5; do y4m $((i * 2)) 32 16 >"d/$i.y4m"; done
    for tool in vread clipsample; do
        $tool -j1 --seed 1 --random-crop 9 d >one
        $tool -j7 --seed 1 --random-crop 9 d | cmp - one
        $tool -j3 --seed 1 --random-crop 9 --memory 1 d | cmp - one
    done
    fails 2 'a size in bytes' vread --memory lots d
}

@test "running: a draw depends on the seed and the key alone, and a drawn seed is recorded" {
    y4m 1 100 100 | tee a >b
    boxes() { vread --random-resized-crop 4 "$@" | query '.tensors["video:crop"].value'; }
    boxes --seed 5 a b >both
    same "$(boxes --seed 5 b)" "$(sed -n 2p both)"
    same "$(boxes --seed 6 b | sort -u - both | wc -l)" 3
    vread --random-resized-crop 4 a >drawn
    vread --random-resized-crop 4 --seed "$(query .meta.seed <drawn)" a | cmp - drawn
    same "$(vread --seed 5 a | query .meta.seed)" null
}

@test "output: -o replaces a file through its link, and keeps its mode" {
    arrays a
    mkdir d
    echo old >d/real
    chmod 640 d/real
    ln -s real d/link
    tensorcat -o d/link a a
    same "$(keys <d/link) $(stat -c %a d/real)" "a a 640"
    same "$(find d -mindepth 1 | sort | xargs)" "d/link d/real"
}

@test "output: a run that fails leaves the old file" {
    arrays a
    echo old >out
    run -1 tensorcat -o out absent
    run -1 tensorcat -o out --on-error stop a absent
    record a "$(printf %9000s '')" >big
    fails 1 '^tensorcat: out: File too large' bash -c 'ulimit -f 4; exec tensorcat -o out big'
    same "$(cat out)" old
    fails 1 '^tensorcat: no/out: No such file' tensorcat -o no/out a
}

@test "output: a pattern names a file for each record, and makes folders" {
    arrays in/a.x.npy in/b.npy
    tensorcat -o 'out/{n}/{{{stem}}}-{n:03}' in
    tensorcat -o 'out/{key}' in/b.npy
    same "$(find out -type f | sort | xargs)" "out/0/{a.x}-000 out/1/{b}-001 out/in/b.npy"
    same "$(tensorcat -o '{stem}' <in/b.npy | wc -c) $(keys <./-)" "0 -"
    fails 2 'expected \{n\}' tensorcat -o '{name}' in
}

@test "output: no key leads out of the pattern's folder" {
    fails 1 'lead out of the output folder' tensorcat -o 'out/{key}' < <(record ../escaped)
    [ ! -e escaped ]
    record "$PWD/absolute" | tensorcat -o 'out/{key}'
    [ -f "out$PWD/absolute" ]
    [ ! -e absolute ]
}

@test "output: a name made twice is an error, and the first stays" {
    arrays a/x.npy b/x.npy b/y.npy
    fails 1 '^tensorcat: b/x.npy: out/x has already been written' tensorcat -o 'out/{stem}' a b
    same "$(tensorcat out/x out/y | keys)" "a/x.npy b/y.npy"
}

@test "output: a closed pipe ends a tool quietly" {
    y4m 2 >video
    vread --width 1500 video 2>said | head -c 1 >/dev/null
    [ ! -s said ]
}

@test "output: a full disk is an error, whatever --on-error says" {
    arrays a
    fails 1 '^tensorcat: /dev/full: No space' tensorcat --on-error skip -o /dev/full a a
    fails 1 '^tensorcat: standard output: No space' bash -c 'tensorcat a >/dev/full'
    fails 1 '^tensorcat: standard output: No space' bash -c 'tensorcat --help >/dev/full'
    fails 1 '^tensorcat: standard output: Bad file' bash -c 'tensorcat a >&-'
}

@test "output: a terminal gets the listing" {
    y4m 2 >video
    same "$(on_terminal 'vread video')" "$(vread video | tensorcat --list)"
    run -2 on_terminal tensorcat
    [[ $output == *"expected a file"* ]]
}

@test "errors: --on-error goes on, stops or skips" {
    arrays a b
    outcome() {
        local code=0
        tensorcat "$@" a absent b >out 2>said || code=$?
        echo "$code $(keys <out)"
    }
    same "$(outcome)" "1 a b"
    same "$(outcome --on-error stop)" "1 a"
    same "$(outcome --on-error skip)" "0 a b"
    same "$(cat said)" "tensorcat: absent: No such file or directory"
    run -1 tensorcat x y
    same "${lines[2]}" "tensorcat: 2 of 2 inputs failed"
}

@test "signals: a tool dies by the signal and leaves no file" {
    mkdir out
    mkfifo feed
    for signal in INT TERM; do
        env --default-signal=INT tensorcat -o out/file feed 3>&- &
        tool=$!
        exec 8>feed # this waits for the tool, which has opened its output by then
        record a >&8
        kill -$signal $tool
        code=0
        wait $tool || code=$?
        exec 8>&-
        same "$(kill -l $code) $(ls -A out)" "$signal "
    done
}

@test "progress: it shows when asked for, unless -q" {
    arrays a b
    [[ $(tensorcat --progress -o out a b 2>&1) == *"tensorcat: 2/2 inputs, 2 written"* ]]
    same "$(tensorcat --progress -q -o out a b 2>&1)" ""
    same "$(tensorcat -o out a b 2>&1)" ""
}

@test "limits: a picture, read or made" {
    ff -f lavfi -i color=s=100x100:d=0.04 -c:v png -f mov video
    fails 1 'over the limit of 9999 pixels \(raise it with --limit-pixels\)' vread --limit-pixels 9999 video
    same "$(vread --limit-pixels 20k video | keys)" video
    fails 1 '20000x20000 is over the limit of 256000000' vread --width 20000 --crop 2 video
    same "$(vread --width 20000 --crop 2 --limit-pixels 400M video | keys)" video
}

@test "limits: a record, read, made or batched" {
    record a abcd >s
    fails 1 'raise it with --limit-record' tensorcat --limit-record 3 s
    same "$(tensorcat --limit-record 4 s | keys)" a
    fails 1 'raise it with --limit-record' tensorcat --limit-record 7 --batch 2 --drop-last s s
    npy '|u1' '5000000000,' '' >huge
    fails 1 'over the limit of 4 GiB' tensorcat huge
    fails 1 'ends inside its data' tensorcat --limit-record 5G huge
    y4m 2 >video
    fails 1 'raise it with --limit-record' vread --chunk all --limit-record 150 video
}

@test "limits: a header, and nesting" {
    little_endian 8 $((17 << 20)) >long
    fails 1 'over the limit of 16 MiB \(raise it with --limit-header\)' tensorcat long
    fails 1 'ends inside its header' tensorcat --limit-header 17M long
    levels=$(printf %257s '')
    record a "${levels// /[}${levels// /]}" json >deep
    fails 1 '256 levels \(raise it with --limit-depth\)' tensorcat --json deep
    tensorcat --json --limit-depth 257 deep | grep -Fq ']]]}}}'
}

@test "misuse: one line says what was expected" {
    fails 2 '^vread: expected a file' vread
    fails 2 'unknown option --shrot; see --help' vread --shrot 3 a
    fails 2 'unknown option -Z' vpts -Z a
    fails 2 '--jobs needs a value' clipsample a -j
    fails 2 '--jobs 0: expected a whole number from 1' vread -j0 a
    fails 2 '--quiet takes no value' vread --quiet=1 a
    fails 2 '--seed -1: expected' vread --seed -1 a
    fails 2 'expected continue, stop or skip' vread --on-error ignore a
    fails 2 '-0 applies to --files-from' vread -0 a
}

@test "every tool has --help with examples, and --version with its libraries" {
    for tool in "${TOOLS[@]}"; do
        "$tool" --help >help
        grep -q "^Usage: $tool " help
        grep -q '^Examples:' help
        "$tool" --version >"$tool.version"
        grep -Eq "^$tool \(decant\) [0-9]+\.[0-9]+\.[0-9]+$" "$tool.version"
    done
    grep -qi avcodec vread.version
    grep -q cJSON tensorcat.version
}

@test "tensorcat never loads FFmpeg" {
    y4m 1 >video
    LD_DEBUG=files vread video >s 2>loaded
    grep -q libavcodec loaded
    LD_DEBUG=files tensorcat --stats s >stats 2>loaded
    same "$(grep -Ec 'libav|libsw' loaded)" 0
}
