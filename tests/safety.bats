#!/usr/bin/env bats
# Under the defaults no file is lost, no input changes unseen, nothing goes missing quietly, and fields stay together.

load common
load records

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ff -f lavfi -i testsrc2=s=64x48:r=25:d=2 -f lavfi -i anoisesrc=d=2:r=8000:seed=1 -c:a pcm_s16le -pix_fmt yuv420p a.mov
    ff -f lavfi -i testsrc2=s=64x48:r=10:d=2 -pix_fmt yuv420p b.mp4
    ff -f lavfi -i "nullsrc=s=240x180,format=rgb24,geq=r='X':g='Y':b=0" -frames:v 1 a.png
    ff -i a.png -s 120x90 half.png
    ff -i a.png -s 90x90 -pix_fmt gray square.png
    ff -i a.png -vf 'scale=120:90,split[a][b];[a]palettegen=8[p];[b][p]paletteuse' palette.png
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/* .
}

# labels NAME LABEL...: NAME.tar, with a sample for each.
labels() {
    local name=$1 n=1000 label
    mkdir "$name"
    for label in "${@:2}"; do echo "$label" >"$name/$n.cls" && n=$((n + 1)); done
    tar -cf "$name.tar" "$name"/*
}

# sample FIELD=FILE...: x.tar, with one sample.
sample() {
    local pair names=()
    for pair; do
        cp "${pair#*=}" "s.${pair%=*}"
        names+=("s.${pair%=*}")
    done
    tar -cf x.tar "${names[@]}"
}

@test "a name that exists is never run" {
    ln -s nowhere 'pipe:touch ran'
    fails 1 'No such file' shardcat pipe:*
    [ ! -e ran ]
}

@test "-o never names an input, a list or a table, by any link" {
    record a >s
    ln s hard
    ln -s s soft
    echo s >list
    for arguments in '-o s s' '-o hard soft' '-o soft --part 1/2 s a.png' '-o s --files-from list' '-o list --files-from list' '-o s'; do
        # shellcheck disable=SC2086 # a list of arguments
        fails 2 'is an input' tensorcat $arguments <s
    done
    record s >other
    run -1 tensorcat -o '{key}' other s
    [[ $output == *'s is an input'* ]]
    same "$(keys <s)" a
}

@test "a run that fails puts its good records beside an older file" {
    record a >first && mv first a
    run -1 tensorcat -o out a absent
    same "$(keys <out)" a
    run -1 tensorcat -o out a a absent
    [[ $output == *out.partial* ]]
    same "$(keys <out), $(keys <out.partial)" 'a, a a'
    run -1 tensorcat -o out out.partial absent
    same "$(keys <out.partial)" 'a a'
    run -1 tensorcat --on-error stop -o new a absent
    same "$(echo new*)" new.partial
    fails 1 'gave nothing' tensorcat -o out /dev/null
    same "$(keys <out)" a
}

@test "pack's single archive is such a file, and keeps its index" {
    labels x 1 2
    labels a 3
    shardcat pack -o all.tar x.tar
    cp all-index.json before
    for policy in continue stop; do
        rm -f all.tar.partial
        run -1 shardcat pack --on-error $policy --quality 9 -o all.tar a.tar <(sample jpg=x.tar && cat x.tar)
        same "$(shardcat list --count all.tar) $(shardcat list --count all.tar.partial)" '2 1'
        cmp all-index.json before
    done
}

@test "a file is synced before it is named, and a pattern's files once" {
    need_strace
    calls() {
        strace -fo trace -e trace=fsync,syncfs,linkat,rename "$@"
        sed -En 's/^[0-9]+ +(fsync|syncfs)\(.*/\1/p; s/^[0-9]+ +(linkat|rename)\(.*/name/p' trace | uniq | xargs
    }
    same "$(calls imgcodec decode -o out a.png)" 'fsync name fsync'
    same "$(calls imgcodec decode -o 'out{n}' a.png a.png)" 'name syncfs'
}

@test "an input that changes while a run needs it is an error" {
    head -c 3M /dev/zero | tee 0.bin 1.bin 2.bin >3.bin
    tar -cf old.tar -- ?.bin
    tr '\0' x <0.bin | tee 1.bin 2.bin >3.bin
    tar -cf new.tar -- ?.bin
    for change in 'cp new.tar x.tar' 'truncate -s 8M x.tar' 'cp new.tar y && mv y x.tar'; do
        cp old.tar x.tar
        run -1 bash -o pipefail -c "shardcat -j 1 --repeat x.tar | { dd bs=1 count=1 status=none; $change; cat; } >out"
        [[ $output == *'x.tar: '*@(changed|shortened)* ]]
        same "$(tensorcat --to raw out | tr -d '\0' | wc -c)" 0
        cp old.tar x.tar
        run -1 shardcat pack -o all.tar x.tar "pipe:$change; tar -c a.png"
        same "$(shardcat all.tar | keys)" a
        rm all.tar
    done
}

@test "folders and shards take the rarer extensions" {
    mkdir in
    ff -i a.png in/a.exr in/a.DPX
    ff -i a.mov -ar 48000 in/a.mxf in/a.vob in/a.caf in/a.mka
    same "$(imgcodec check in | jq -r .status | xargs) $(vpts --check in | jq -r .status | xargs)" 'ok ok ok ok ok ok'
    same "$(tar -c in | shardcat - | query '[.meta | to_entries[] | select(.key | endswith(":kind")).value] | sort')" \
        '["audio","audio","image","image","video","video"]'
}

@test "an empty class keeps its number, in a folder or an archive, and Thumbs.db is no sample" {
    mkdir -p in/{ant,bee,cat,.old,shards}
    touch in/{ant,cat}/0.txt in/bee/Thumbs.db
    tar -cf in.tar -C in --exclude shards .
    for input in in in.tar; do
        shardcat pack --label-by-folder -o in/shards/all.tar $input
        same "$(shardcat in/shards/all.tar | query .tensors.cls.value | xargs) $(jq -c .classes in/shards/all-index.json)" \
            '0 2 ["ant","bee","cat"]'
    done
}

@test "a tar of large records is whole, though its last member ends in zeros" {
    head -c 999 /dev/zero >a.bin
    for blocks in 40 100 200; do
        same "$(tar -b $blocks -c a.bin | shardcat - | keys)" a
    done
}

@test "a shuffle depends on no path's spelling and on no --memory" {
    labels x {1..40}
    labels y {1..40}
    command=(shardcat --shuffle --seed 1 --buffer 30)
    "${command[@]}" x.tar y.tar | query '.key, .tensors' >order
    "${command[@]}" "$PWD/x.tar" ./y.tar | query '.key, .tensors' | cmp - order
    "${command[@]}" --memory 1 'pipe:cat {x,y}.tar' | query '.key, .tensors' | cmp - order
    TMPDIR=absent fails 1 'shuffle buffer is over --memory' "${command[@]}" --memory 1 x.tar
}

@test "--order-id refuses another order, and not another folder" {
    labels x 1 2
    id=$(shardcat --shuffle --seed 1 --order-id - x.tar | query .meta.order | uniq)
    cp x.tar x/
    shardcat --shuffle --seed 1 --order-id "$id" x/x.tar >/dev/null
    for other in '--seed 2' '--buffer 5' x.tar; do
        # shellcheck disable=SC2086 # a list of arguments
        fails 2 'not the order' shardcat --shuffle --seed 1 --order-id "$id" x.tar $other
    done
}

@test "--max-errors ends a run by a count or a share, and --repeat has one" {
    labels x 1 a 2 b 3
    same "$(shardcat --on-error skip --max-errors 2 x.tar | keys | wc -w)" 3
    run -1 bash -c 'shardcat --on-error skip --max-errors 1 x.tar >out'
    same "$(keys <out | wc -w)" 2
    run -1 imgcodec check --on-error skip --max-errors 0 absent a.png
    [[ $output == *--max-errors* && $output != *a.png* ]]
    labels y 1 a b
    run -1 bash -c 'shardcat --on-error skip --repeat y.tar >out'
    same "$(keys <out | wc -w)" 34
    same "$(shardcat --on-error skip --repeat --max-errors 70% y.tar 2>/dev/null | tensorcat --head 99 | keys | wc -w)" 99
    fails 2 'a share such as' shardcat --max-errors 101% x.tar
}

@test "a lost shard stops --repeat unless it may be skipped, and always stops --skip" {
    labels x 1 2
    run -1 bash -c 'shardcat --repeat x.tar absent.tar x.tar >out'
    same "$(keys <out | wc -w)" 2
    same "$(shardcat --repeat --on-error skip x.tar absent.tar | tensorcat --head 9 | keys | wc -w)" 9
    fails 1 'cannot count' shardcat --skip 3 --on-error skip x.tar absent.tar x.tar
}

@test "an option that found nothing to act on gets one warning, after a whole pass" {
    labels x 1 2
    fails 0 'warning: --crop had no effect' shardcat --crop 8 --crop 9 -o out x.tar x.tar
    fails 0 'warning: --filter had no effect' imgcodec decode --filter nearest -o out a.png
    fails 0 'warning: --audio had no effect' vread --audio -o out b.mp4
    fails 0 'warning: --as: .* seg.png' shardcat --as seg.png=mask -o out x.tar
    fails 0 'warning: --part 1/2 is empty' shardcat --part 1/2 x.tar
    same "$(shardcat --repeat --only cls,txt x.tar 2>&1 > >(head -c 9999 >/dev/null) | wc -l)" 1
    same "$(shardcat --preset imagenet-eval --rename jpg,cls=y -o out x.tar 2>&1)" ''
    same "$(shardcat --crop 8 --select cls,txt --skip 1 -o out x.tar 2>&1)" ''
}

@test "a feature that is not supported is no damage, and libraries print nothing" {
    ff -i b.mp4 -c copy -encryption_scheme cenc-aes-ctr -encryption_key "$(printf %032d 1)" -encryption_kid "$(printf %032d 2)" x.mp4
    run -1 vpts --check x.mp4
    same "$(jq -c '[.status, .reason]' <<<"$output")" '["unreadable","it is encrypted"]'
    npy '<c8' 1, 12345678 >a.npy
    run -1 shardcat check <(tar -c a.npy)
    same "$(jq -r .status <<<"$output")" unreadable
    ff -i a.png a.jxl || skip 'FFmpeg has no libjxl'
    blank a.jxl 60 200
    fails 1 '^imgcodec: a.jxl' imgcodec decode a.jxl
}

@test "audio under --fps tiles, and is silent past --end" {
    vread --no-video a.mov | tensorcat --to raw >all
    vread --audio --fps 2 a.mov | tensorcat --select audio --to raw | cmp - all
    vread --audio --fps 2 --start 0.25 --end 1 --chunk all a.mov | tensorcat --select audio --to raw |
        cmp - <(tail -c +8001 all | head -c 24000 && head -c 8000 /dev/zero)
    same "$(vread --audio --fps 7 a.mov | query '[.meta["video:rate"], .tensors.audio.shape]' | uniq)" '["7/1",[1143,1]]'
}

@test "a clip's audio lasts all its steps" {
    shape() {
        clipsample --audio --frames 4 --clips 2 --sampler "$@" a.mov | query .tensors.audio.shape
    }
    same "$(shape random-times --interval 0.3) $(shape regular-indices --stride 5)" '[2,9600,1] [2,6400,1]'
}

@test "pictures of a sample get the same relative box, and videos the same times" {
    sample png=a.png half.png=half.png
    for crop in '--crop 64' '--random-crop 64' '--random-resized-crop 32'; do
        for seed in 1 2 3; do
            # shellcheck disable=SC2086 # a list of arguments
            shardcat $crop --seed $seed x.tar | query '.tensors | [.["png:crop", "half.png:crop"].value] | transpose |
                all(.[0] - 2 * .[1] | fabs <= 2)' | grep true
        done
    done
    sample mov=a.mov mp4=b.mp4
    shardcat --sampler segments --jitter x.tar | query '.tensors | (.["mov:index"].value[0] | map(. * 10 / 25 | floor)) ==
        .["mp4:index"].value[0]' | grep true
}

@test "a mask follows its picture wherever it stands, in transform too, and must have its aspect" {
    sample mask.png=palette.png png=a.png
    command=(shardcat --as mask.png=mask x.tar)
    "${command[@]}" --crop 64 >direct
    same "$(query '[.meta["mask.png:mask"], .tensors["png:crop", "mask.png:crop"].value]' <direct)" '["1",[88,58,64,64],[44,29,32,32]]'
    "${command[@]}" | imgcodec transform --crop 64 --dtype f32 | tensorcat --select mask.png --to raw |
        cmp - <(tensorcat --select mask.png --to raw direct)
    shardcat pack --crop 64 --as mask.png=mask -o - x.tar | tar -xO s.mask.png >packed.png
    same "$(imgcodec decode packed.png | tensorcat --to raw | cksum)" \
        "$(imgcodec decode --crop 32 palette.png | imgcodec transform --short 64 --filter nearest | tensorcat --to raw | cksum)"
    sample mask.png=square.png png=a.png
    fails 1 'mask is 90x90, .* 240x180' "${command[@]}"
}

@test "transform draws by each record's epoch, or by its own" {
    crop=(--seed 1 --random-resized-crop 8)
    boxes() {
        tensorcat --head 2 | query '.tensors["image:crop"].value'
    }
    reader=(imgcodec decode --repeat --epoch 4 --batch 2 a.png)
    same "$("${reader[@]}" | imgcodec transform "${crop[@]}" | boxes)" "$("${reader[@]}" "${crop[@]}" | boxes)"
    same "$(imgcodec decode a.png | imgcodec transform --epoch 9 "${crop[@]}" | boxes)" \
        "$(imgcodec decode --epoch 9 "${crop[@]}" a.png | boxes)"
}

@test "--crop-round even is torchvision's, and imagenet-eval has it" {
    corner() {
        imgcodec decode "$@" a.png | query '.tensors["image:crop"].value[:2]'
    }
    same "$(corner --crop 237x175) $(corner --crop 237x175 --crop-round even)" '[1,2] [2,2]'
    same "$(corner --preset imagenet-eval --short 227)" '[39,2]'
}

@test "process 1 ends on a signal" {
    unshare -Urpf true || skip 'there are no private namespaces here'
    mkfifo stalled
    unshare -Urpf --kill-child tensorcat stalled 3>&- &
    exec 4>stalled
    kill "$(cat /proc/$!/task/$!/children)"
    eventually has_ended $!
}

@test "-j obeys the quota of a parent group, in either version" {
    unshare -Urm true && [ "$(nproc)" -gt 1 ] || skip 'there are no private mounts here, or only one CPU'
    [ -z "${DECANT_SANITIZED-}" ] || skip 'the leak checker cannot be traced'
    threads() {
        echo "$1" >cgroup
        # shellcheck disable=SC2016 # for the inner shell
        strace -fo trace -e trace=clone,clone3 unshare -Urm sh -c 'mount --bind groups /sys/fs/cgroup &&
            mount --bind cgroup /proc/$$/cgroup && exec imgcodec decode a.png a.png a.png' >/dev/null
        grep -c CLONE_THREAD trace || true
    }
    mkdir -p groups/{cpu/,}job/step
    echo '50000 100000' >groups/job/cpu.max
    echo 100000 | tee groups/cpu/job/cpu.cfs_{quota,period}_us
    same "$(threads 0::/job/step) $(threads 3:cpu,cpuacct:/job/step/gone)" '0 0'
    [ "$(threads 3:cpuset:/job)" -gt 0 ]
}
