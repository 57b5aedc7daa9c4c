#!/usr/bin/env bats
# The scripts in decant-cluster(7), on the Slurm that run.sh has started.

load ../common

# recipe NAME: saves the manual's display that has the line "# NAME".
recipe() {
    awk -v mark="# $1" '
        /^\.Ed/ { if (found) { printf "%s", text; exit } }
        { gsub(/\\e/, "\\"); text = text $0 "\n"; found = found || $0 == mark }
        /^\.Bd/ { text = "" }' "$BATS_TEST_DIRNAME/../../man/decant-cluster.7" >"$1"
    [ -s "$1" ]
}

submit() {
    sbatch --quiet --wait "$@" || {
        tail -n 30 slurm-*.out >&2
        return 1
    }
}

make_videos() {
    mkdir -p videos/{a,'b c'}
    ff -f lavfi -i testsrc2=s=64x48:r=10:d=1 -pix_fmt yuv420p -preset ultrafast one.mp4
    for name in videos/a/{0..12} 'videos/b c/'{0..7}; do
        cp one.mp4 "$name.mp4"
    done
    recipe list.sh
    sh list.sh
}

clips_cover_the_videos() {
    same "$(echo clips/*)" "$(echo clips/{0..7}.stream)"
    same "$(cat clips/*.stream | query .key | sort)" "$(printf '%s\n' videos/*/*.mp4 | sort)"
}

# make_shards STEM SIZE...: STEM-000.tar and so on, with every key in the file keys.
make_shards() {
    local stem=$1 shard=0 size n
    shift
    mkdir members seen
    ff -f lavfi -i testsrc2=s=64x48 -frames:v 1 one.jpg
    for size; do
        for ((n = 0; n < size; n++)); do
            ln -s ../one.jpg "members/$shard-$n.jpg"
            echo "members/$shard-$n" >>keys
        done
        tar --dereference --hard-dereference -cf "$(printf '%s-%03d.tar' "$stem" $shard)" members/$shard-*
        shard=$((shard + 1))
    done
}

@test "a job array covers every video once, and a rerun redoes only what is missing" {
    make_videos
    recipe clips.sbatch
    submit clips.sbatch
    clips_cover_the_videos
    cp -r clips first
    rm clips/[35].stream
    before=$(stat -c '%n %i %y' clips/*)
    submit --array=3 clips.sbatch
    [ ! -e clips/5.stream ]
    submit clips.sbatch
    diff -r first clips
    same "$(stat -c '%n %i %y' clips/[!35].stream)" "$before"
}

@test "--part auto refuses to guess in a job array, and a batch script is one process" {
    make_videos
    run ! sbatch --quiet --wait --array=0-1 --output=refusal --wrap 'clipsample --part auto videos'
    grep SLURM_ARRAY_TASK_ID refusal
    submit --ntasks=2 --wrap 'clipsample --part auto videos -o all.stream'
    same "$(query .key <all.stream | sort)" "$(cat videos.txt)"
}

@test "GNU parallel covers every video once, and a rerun redoes only what failed" {
    make_videos
    recipe clips.sh
    export PARALLEL_HOME=$PWD
    mv videos/a/4.mp4 away
    run ! sh clips.sh
    mv away videos/a/4.mp4
    sh clips.sh
    clips_cover_the_videos
    same "$(tail -n +2 clips.log | wc -l) runs" "9 runs"
}

@test "the ranks of srun cover every sample once, and a failed tool fails the job" {
    make_shards val 70 3 1 20 9 64 5 2 11 30
    recipe score.sbatch
    cp "$BATS_TEST_DIRNAME/score.py" .
    submit score.sbatch
    same "$(find seen -size +0 -type f | wc -l) ranks" "4 ranks"
    same "$(sort seen/*)" "$(sort keys)"
    rm val-009.tar
    run ! submit score.sbatch
}

@test "training stops on two ranks and resumes on three, with nothing lost or doubled" {
    # shellcheck disable=SC2046 # 32 shards, which give two ranks five steps an epoch
    make_shards train 1 60 $(printf '16 %.0s' {1..30})
    recipe index.sh
    recipe train.sbatch
    recipe train.py
    sh index.sh
    GPUS=1 submit train.sbatch
    same "$(echo seen/*-0 | wc -w) $(echo seen/*-1 | wc -w) steps" "10 10 steps"
    same "$(cut -d ' ' -f 1 seen/[1-5]-* | sort)" "$(sort keys)"
    same "$(cut -d ' ' -f 1 seen/{6..10}-* | sort)" "$(sort keys)"
    mv seen unbroken
    rm last.pt
    mkdir seen saved
    GPUS=1 CRASH_AT=4 run ! submit train.sbatch
    mv seen/[12]-* saved
    rm seen/*
    GPUS=3 submit --nodes=1 train.sbatch
    same "$(echo seen/*)" "$(echo seen/{1..5}-{0..2})"
    same "$(sort saved/* seen/*)" "$(sort unbroken/*)"
}
