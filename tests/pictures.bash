# Picture files made by hand, and ways to look at what imgcodec makes of them. It needs records.bash.

# raw ARGUMENT...: the decoded bytes.
raw() {
    imgcodec decode "$@" | tensorcat --select image --to raw
}

# samples ARGUMENT...: the same in decimal, on one line.
samples() {
    raw "$@" | bytes
}

# shapes [FIELD]: those of the records on standard input, on one line.
shapes() {
    query ".tensors[\"${1-image}\"].shape" | paste -sd ' '
}

# tiff DATA TAG=VALUE...: the data starts at byte 8. Tags come in order; TAG=OFFSET/COUNT points at shorts.
tiff() {
    local entry value count
    printf 'II*\0'
    little_endian 4 $((8 + $(printf %b "$1" | wc -c)))
    printf %b "$1"
    little_endian 2 $(($# - 1))
    for entry in "${@:2}"; do
        value=${entry#*=} count=1
        [[ $value != */* ]] || count=${value#*/}
        little_endian 8 $((${entry%=*} | 3 << 16 | count << 32))
        little_endian 4 "${value%/*}"
    done
    little_endian 4 0
}

# with_exif JPEG ORIENTATION: a copy, with XMP before the Exif block as editors leave it.
with_exif() {
    printf '\xff\xd8\xff\xe1\0\x1fhttp://ns.adobe.com/xap/1.0/\0\xff\xe1\0\x22Exif\0\0'
    tiff '' "274=$2"
    tail -c +3 "$1"
}

# bitmap WIDTH HEIGHT BITS COMPRESSION COLOURS DATA: a BMP without its file header. DATA has the palette first.
bitmap() {
    little_endian 4 40 "$1" "$2" $(($3 << 16 | 1)) "$4" 0 0 0 "$5" 0
    printf %b "$6"
}
