# Audio whose stretches can be told apart, and ways to read it back.
# shellcheck disable=SC2034 # the bats files use these

# Without noise substitution, so that it decodes alike from wherever it is entered.
AAC=(-c:a aac -aac_pns 0 -aac_coder fast)
OPUS=(-c:a libopus -compression_level 0)

# Rising tones at 8 kHz, in which no stretch resembles another. The long one is worth jumping in.
setup_file() {
    export SHORT=$BATS_FILE_TMPDIR/short.wav LONG=$BATS_FILE_TMPDIR/long.wav
    ff -f lavfi -i 'aevalsrc=0.4*sin(2*PI*(200+9*t)*t):s=8000:d=23' -map 0 "$LONG" -map 0 -t 2 "$SHORT"
}

# samples ARGUMENT...: the floats of vread's audio.
samples() {
    vread "$@" | tensorcat --select audio --to raw
}

# extent ARGUMENT...: the first sample's time, the length and the channels of each record of audio alone.
extent() {
    vread --no-video "$@" | query '.tensors | [.["audio:start_seconds"].value, .audio.shape[]] | join(" ")' |
        paste -sd '|'
}

# slice FILE FIRST COUNT: of its floats.
slice() {
    dd if="$1" bs=64K skip=$((4 * $2)) count=$((4 * $3)) iflag=fullblock,skip_bytes,count_bytes status=none
}

# reference FILE: as ffmpeg decodes it.
reference() {
    ff -i "$1" -vn -f f32le -
}

silence() {
    head -c $((4 * $1)) /dev/zero
}

# late_window FILE [TOLERANCE]: from 22 s on it is the tail of the whole, which a pipe gives too, and vpts lists
# audio up to the same end.
late_window() {
    local rate start length
    echo "$1" >&2
    vread --no-video "$1" >whole.stream
    read -r rate start length < <(query '[.meta["audio:sample_rate"], .tensors["audio:start_seconds"].value,
        .tensors.audio.shape[0]] | @tsv' <whole.stream)
    start=$(jq -n "$start * $rate | round")
    tensorcat --select audio --to raw whole.stream >whole
    floatcmp "${2:-0.001}" <(samples --no-video --start 22 "$1") <(slice whole $((22 * rate - start)) "$length")
    cmp whole <(piped "$1" samples --no-video)
    same "$(vpts --audio "$1" | awk "END { printf \"%.0f\", (\$3 + \$4) * $rate }")" $((start + length))
}

# going_back FILE [TOLERANCE]: frames asked for out of order bring the same audio as when read in order.
going_back() {
    local frame bounds
    echo "$1" >&2
    vread --audio --width 2 "$1" >whole.stream
    tensorcat --select audio --to raw whole.stream >whole
    mapfile -t bounds < <(query '.tensors.audio.shape[0]' <whole.stream |
        awk '{ print first + 0, $1; first += $1 }')
    floatcmp "${2:-0.001}" <(samples --audio --width 2 --index 40,3,21,20,0,47 "$1") \
        <(for frame in 40 3 21 20 0 47; do slice whole "${bounds[frame]% *}" "${bounds[frame]#* }"; done)
}

# ape_tag: one whose picture is full of what look like the starts of frames.
ape_tag() {
    local flags
    for flags in '\xa0' '\x80'; do
        printf 'APETAGEX\xd0\x07\0\0\x2e\x04\0\0\1\0\0\0\0\0\0%b\0\0\0\0\0\0\0\0' "$flags"
        [ "$flags" = '\x80' ] || printf '\0\x04\0\0\2\0\0\0Cover\0%s' "$(printf '\xff\xf1\x6c\x40\x02\x1f\xfc\x55%.0s' {1..128})"
    done
}

# craft KIND ARGUMENT...: writes a file that ffmpeg cannot, from what is on standard input.
craft() {
    /usr/bin/python3 -IBS "$BATS_TEST_DIRNAME/craft_audio.py" "$@"
}
