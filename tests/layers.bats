#!/usr/bin/env bats
# The code is laid out as decant-architecture(7) says.

load common

ROOT=$BATS_TEST_DIRNAME/..

# The page's table, as lines of "NUMBER FOLDER".
layers() {
    sed -n 's,^\.It \([0-9]*\) Ta \([a-z]*\)/ .*,\1 \2,p' "$ROOT/man/decant-architecture.7"
}

@test "the architecture page lists every folder of lib/" {
    cd "$ROOT/lib"
    same "$(layers | cut -d' ' -f2 | sort)" "$(find . -name '*.[ch]' -path './*/*' | cut -d/ -f2 | sort -u)"
}

@test "a folder includes only the folders above it" {
    cd "$ROOT/lib"
    grep -rE --include='*.[ch]' '^#include "[a-z]+/' . >"$BATS_TEST_TMPDIR/includes"
    same "$(awk -F'[ /"]' 'NR == FNR { layer[$2] = $1; next }
        { split($0, quoted, "\""); split(quoted[2], to, "/") }
        !(to[1] in layer) || ($2 != to[1] && layer[to[1]] >= layer[$2])' <(layers) "$BATS_TEST_TMPDIR/includes")" ""
}

@test "the library neither prints nor exits" {
    same "$(nm -u "$DECANT_BUILD/libdecant.a" | grep -wE 'exit|stdout|stderr|printf|puts|perror|errx?|warnx?')" ""
}

@test "the files that the architecture page names exist" {
    cd "$ROOT"
    sed -n 's,^\.Pa \([^ ]*/[^ ]*\).*,\1,p' man/decant-architecture.7 | while read -r path; do
        [ -e "$path" ] || [ -e "lib/$path" ] || same "$path" "a file"
    done
}
