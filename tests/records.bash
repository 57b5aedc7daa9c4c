# Streams and videos made by hand, for the tests that need to know every byte.

# little_endian WIDTH VALUE...: each in that many bytes.
little_endian() {
    local value i byte
    for value in "${@:2}"; do
        for ((i = 0; i < $1; i++)); do
            printf -v byte '\\x%02x' $((value >> 8 * i & 255))
            printf %b "$byte"
        done
    done
}

# safetensors HEADER DATA: the header is ASCII, and the data may have printf's escapes.
safetensors() {
    little_endian 8 ${#1}
    printf %s%b "$1" "$2"
}

# npy TYPE SHAPE DATA
npy() {
    local header="{'descr': '$1', 'fortran_order': False, 'shape': ($2), }"
    printf '\x93NUMPY\1\0'
    little_endian 2 $((${#header} + 1))
    printf '%s\n%b' "$header" "$3"
}

# record KEY [TEXT [KIND]]: a record with the one field x, which holds the bytes of TEXT.
record() {
    local text=${2-ab}
    safetensors "{\"__metadata__\":{\"key\":\"$1\",\"x:kind\":\"${3-array}\"},
        \"x\":{\"dtype\":\"U8\",\"shape\":[${#text}],\"data_offsets\":[0,${#text}]}}" "$text"
}

# y4m FRAMES [WIDTH HEIGHT]: a gray video at 10 frames a second. Each pixel differs from its neighbours.
y4m() {
    local i width=${2-8} height=${3-4}
    echo "YUV4MPEG2 W$width H$height F10:1 Ip A1:1 Cmono"
    for ((i = 0; i < $1; i++)); do
        echo FRAME
        head -c $((width * height)) < <(seq -s '' "$i" $((i + width * height)))
    done
}

# keys: those of the records on standard input, on one line.
keys() {
    query .key | paste -sd ' '
}

# bytes: standard input in decimal, on one line.
bytes() {
    od -An -v -tu1 | xargs
}
