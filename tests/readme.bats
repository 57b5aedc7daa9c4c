#!/usr/bin/env bats
# The README's examples run, and print what it shows.

load common

ROOT=$BATS_TEST_DIRNAME/..

# fenced LANGUAGE: the lines of the README's blocks in that language.
fenced() {
    awk -v opening="\`\`\`$1" '/^```/ { inside = $0 == opening; next } inside' "$ROOT/README.md"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc2=s=320x240:r=10:d=4 -pix_fmt yuv420p -preset ultrafast -movflags faststart talk.mp4
    mkdir scraped
    cp talk.mp4 scraped/a.mp4
    head -c 60000 talk.mp4 >scraped/b.mp4
    echo '<html>Not found</html>' >scraped/c.mp4
    vread --index 0:2 talk.mp4 | imgcodec encode -o 'animals/cat/{n}.jpg'
    vread --index 2:5 talk.mp4 | imgcodec encode -o 'animals/dog/{n}.jpg'
    fenced console | sed -n 's/^\$ //p' | while IFS= read -r command; do
        echo "\$ $command"
        bash -c "$command" </dev/null 2>&1 || echo "exit $?"
    done >transcript
}

@test "the README's pipelines print what it shows" {
    [ "$(fenced console | wc -l)" -gt 10 ]
    diff <(fenced console) "$BATS_FILE_TMPDIR/transcript"
}

@test "the README's Python runs" {
    local python=${DECANT_PYTHON:-/usr/bin/python3}
    "$python" -c 'import torch' 2>/dev/null || skip "$python has no torch; set DECANT_PYTHON to one that has"
    cd "$BATS_FILE_TMPDIR"
    fenced python | PYTHONPATH=$ROOT/lib/python "$python" -B - | grep -F '[4, 3, 224, 224]'
}

@test "the README links to every page of the manual, and to nothing that is absent" {
    cd "$ROOT"
    same "$(grep -o '(man/[^)]*)' README.md | tr -d '()' | LC_ALL=C sort -u)" "$(printf '%s\n' man/* | LC_ALL=C sort)"
}
