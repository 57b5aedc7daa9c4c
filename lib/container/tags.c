#include "container/tags.h"

#include "base/parse.h"
#include "container/peek.h"

#define ID3V1_BYTES 128
#define ID3V1_EXTENSION 227
#define ID3V2_HEADER 10
#define APE_FOOTER 32 /* its size counts this, but not the header of the same length that it may have */
#define LYRICS_FOOTER 15

/* From its header or its footer, which are alike. Four bytes of 7 bits count what lies between them. */
static int64_t id3v2_size(const uint8_t *header)
{
    int64_t size = 0;

    if (!dc_in_range(header[3], 2, 4) || dc_load_be(header + 6, 4) & 0x80808080)
        return 0;
    for (int i = 6; i < ID3V2_HEADER; i++)
        size = size << 7 | header[i];
    return size + (header[5] & 0x10 ? 2 * ID3V2_HEADER : ID3V2_HEADER);
}

static int64_t lyrics_size(const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memmem(bytes, size, "LYRICS200", 9);

    if (!end)
        end = memmem(bytes, size, "LYRICSEND", 9);
    return end ? end + 9 - bytes : 0;
}

int64_t dc_tag_starting(const uint8_t *bytes, size_t size)
{
    if (dc_starts_with(bytes, size, "TAG+"))
        return ID3V1_EXTENSION;
    if (dc_starts_with(bytes, size, "TAG"))
        return ID3V1_BYTES;
    if (dc_starts_with(bytes, size, "LYRICSBEGIN"))
        return lyrics_size(bytes, DC_MIN(size, DC_LONGEST_LYRICS));
    if (size >= APE_FOOTER && memcmp(bytes, "APETAGEX", 8) == 0)
        return APE_FOOTER + (bytes[23] & 0x20 ? (int64_t)dc_load_le(bytes + 12, 4) : 0);
    return size >= ID3V2_HEADER && memcmp(bytes, "ID3", 3) == 0 ? id3v2_size(bytes) : 0;
}

static bool has_from_end(const uint8_t *bytes, size_t size, size_t back, const char *text)
{
    return size >= back && dc_starts_with(bytes + size - back, back, text);
}

int64_t dc_tag_ending(const uint8_t *bytes, size_t size)
{
    const uint8_t *end = bytes + size;
    uint64_t lyrics;

    if (has_from_end(bytes, size, APE_FOOTER, "APETAGEX"))
        return (int64_t)dc_load_le(end - APE_FOOTER + 12, 4) + (end[23 - APE_FOOTER] & 0x80 ? APE_FOOTER : 0);
    if (has_from_end(bytes, size, ID3V2_HEADER, "3DI\4"))
        return id3v2_size(end - ID3V2_HEADER);
    if (size >= LYRICS_FOOTER && has_from_end(bytes, size, 9, "LYRICS200"))
        return dc_parse_unsigned((dc_span){(const char *)end - LYRICS_FOOTER, 6}, &lyrics)
                   ? (int64_t)lyrics + LYRICS_FOOTER
                   : 0;
    return has_from_end(bytes, size, ID3V1_BYTES, "TAG") ? ID3V1_BYTES : 0;
}

int64_t dc_start_of_tags(dc_source *source)
{
    uint8_t tail[ID3V1_BYTES];
    int64_t end = source->size;

    while (end > ID3V1_BYTES && dc_peek(source, end - ID3V1_BYTES, tail, sizeof tail)) {
        int64_t size = dc_tag_ending(tail, sizeof tail);
        if (!dc_in_range(size, 1, end - 1))
            break;
        end -= size;
    }
    return end;
}

bool dc_is_harmless_tail(const uint8_t *bytes, size_t size)
{
    size_t stray = 0;

    for (int64_t tag; dc_in_range(tag = dc_tag_ending(bytes, size), 1, size);)
        size -= (size_t)tag;
    for (size_t at = 0; at < size && stray <= DC_FEW_STRAY_BYTES;) {
        int64_t tag = bytes[at] ? dc_tag_starting(bytes + at, size - at) : 1;
        stray += !tag;
        at += (size_t)DC_MAX(tag, 1);
    }
    return stray <= DC_FEW_STRAY_BYTES;
}

bool dc_cut_off_tags(dc_container *container, dc_source *source, dc_error *err)
{
    int64_t end = source->seekable ? dc_start_of_tags(source) : source->size;

    (void)err;
    container->cut_off = end < source->size ? end : 0;
    return true;
}
