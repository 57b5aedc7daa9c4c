#!/usr/bin/env bats
# The tutorial's commands run, and print what it shows.

load common

ROOT=$BATS_TEST_DIRNAME/..

# displays SECTION START: the literal displays in the section of that first word, whose first line starts so.
displays() {
    awk -v section="$1" -v start="$2" '
        $1 == ".Sh" { inside = $2 == section }
        /^\.Ed/ { wanted = 0 }
        opened { wanted = index($0, start) == 1 }
        { opened = inside && /^\.Bd -literal/ }
        wanted' "$ROOT/man/decant-tutorial.7" | sed 's/\\e/\\/g'
}

# follows SECTION: types its commands into one shell.
follows() {
    displays "$1" '$ ' | awk '
        sub(/^\$ /, "") || more { more = /\\$/; print >"commands"; next }
        { print >"shown" }'
    [ "$(wc -l <commands)" -gt 5 ]
    bash -e commands </dev/null >printed 2>&1 || echo "exit $?" >>printed
    diff shown printed
}

make_pets() {
    mkdir -p pets/cat pets/dog
    ff -f lavfi -i testsrc2=s=320x240:r=1 -frames:v 4 pets/cat/%d.jpg
    ff -f lavfi -i mandelbrot=s=240x320:r=1 -frames:v 4 pets/dog/%d.png
    head -c 2000 pets/cat/1.jpg >pets/dog/cut.jpg
}

@test "the tutorial takes pictures to batches" {
    make_pets
    follows PICTURES
    same "$(imgcodec check look.png | jq -r .status)" ok
}

@test "the tutorial's loop trains, and goes on where it was stopped" {
    local python=${DECANT_PYTHON:-/usr/bin/python3}
    "$python" -c 'import torch' 2>/dev/null || skip "$python has no torch; set DECANT_PYTHON to one that has"
    make_pets
    follows PICTURES
    displays PICTURES import >train.py
    export PYTHONPATH=$ROOT/lib/python
    { cat train.py && echo '        if (epoch, step) == (1, 1): raise SystemExit'; } | "$python" -B - >steps
    "$python" -B train.py >>steps
    same "$(cut -d' ' -f2,4 steps | xargs)" "0 1 0 2 1 1 1 1 2 1 2 2"
}

@test "the tutorial takes footage to clips and shards" {
    mkdir footage
    local size=s=320x240:r=25
    ff -f lavfi -i "testsrc2=$size:d=3[a];smptebars=$size:d=3[b];mandelbrot=$size,trim=duration=3[c];[a][b][c]concat=3" \
        -f lavfi -i sine=d=9 -pix_fmt yuv420p -preset ultrafast footage/walk.mp4
    follows FOOTAGE
}

@test "the tutorial explains and mends a video's timing" {
    ff -f lavfi -i "testsrc2=s=320x240:r=30:d=8,select='not(between(n,100,111))*(lt(n,160)+not(mod(n,2)))'" \
        -f lavfi -i sine=d=8 -fps_mode passthrough -pix_fmt yuv420p -preset ultrafast phone.mp4
    follows A
}
