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
    mkdir footage scraped bin
    ln -s "$DECANT_BUILD/bin" footage/bin
    "$ROOT/tests/demo.sh" footage >demo.log
    rm footage/bin
    ff -f lavfi -i testsrc2=s=320x240:r=10:d=4 -pix_fmt yuv420p -preset ultrafast -movflags faststart scraped/a.mp4
    head -c 60000 scraped/a.mp4 >scraped/b.mp4
    echo '<html>Not found</html>' >scraped/c.mp4
    fenced python >train.py
    ln -s /usr/bin/python3 bin/python
    PATH=$PWD/bin:$PATH PYTHONPATH=$ROOT/lib/python PYTHONDONTWRITEBYTECODE=1 \
        bash -e -o pipefail <(fenced bash) </dev/null >trained 2>warned || echo "exit $?" >>trained
}

@test "the README's three commands take footage to batches" {
    same "$(cat "$BATS_FILE_TMPDIR/trained")" $'train-000000.tar\n(3, 1, 8, 3, 224, 224)'
    same "$(cat "$BATS_FILE_TMPDIR/warned")" \
        'shardcat: warning: 4:2:0 needs even sides, so the last row or column of an odd one is dropped'
}

@test "the README's pipelines print what it shows" {
    cd "$BATS_FILE_TMPDIR"
    [ "$(fenced console | wc -l)" -gt 10 ]
    fenced console | sed -n 's/^\$ //p' | while IFS= read -r command; do
        echo "\$ $command"
        LC_ALL=C.UTF-8 COLUMNS=80 bash -c "$command" </dev/null 2>&1 || echo "exit $?"
    done | diff <(fenced console) -
}

@test "the README links to every page of the manual, and to nothing that is absent" {
    cd "$ROOT"
    same "$(grep -o '(man/[^)]*)' README.md | tr -d '()' | LC_ALL=C sort -u)" "$(find man -type f | LC_ALL=C sort)"
}
