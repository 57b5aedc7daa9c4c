#include "container/chunks.h"

#include "base/parse.h"
#include "container/peek.h"
#include "container/tags.h"

#define LONGEST_HEADER 64 /* of a chunk, with the start of its contents */
#define RF64_LENGTH 28    /* where the samples' length is, in place of the chunk's own */

struct dc_chunk_layout {
    const char *magic, *samples_name;
    int first_chunk, name_bytes, length_bytes, alignment;
    int counted;  /* bytes of a chunk's header that its length includes */
    int preamble; /* bytes between the samples' header and the samples */
    bool is_big_endian;
    int64_t most; /* length that FFmpeg takes */
};

static const dc_chunk_layout layouts[] = {
    {"RIFF", "data", 12, 4, 4, 2, 0, 0, false, UINT32_MAX},
    {"RIFX", "data", 12, 4, 4, 2, 0, 0, true, UINT32_MAX},
    {"RF64", "data", 12, 4, 4, 2, 0, 0, false, DC_LONGEST_STATED},
    {"BW64", "data", 12, 4, 4, 2, 0, 0, false, DC_LONGEST_STATED},
    {"riff", "data", 40, 16, 8, 8, 24, 0, false, DC_LONGEST_STATED},
    {"FORM", "SSND", 12, 4, 4, 2, 0, 8, true, INT32_MAX - UINT16_MAX},
    {"caff", "data", 8, 4, 8, 1, 0, 4, true, DC_LONGEST_STATED},
};

static const dc_chunk_layout *layout_of(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < DC_COUNT(layouts); i++)
        if (dc_starts_with(bytes, size, layouts[i].magic))
            return &layouts[i];
    return NULL;
}

static uint64_t load(const dc_chunk_layout *l, const uint8_t *bytes, int count)
{
    return (l->is_big_endian ? dc_load_be : dc_load_le)(bytes, count);
}

static int header_bytes(const dc_chunk_layout *l)
{
    return l->name_bytes + l->length_bytes;
}

/* A chunk's bytes, with its header. */
static int64_t extent_of(const dc_chunk_layout *l, const uint8_t *header)
{
    uint64_t length = load(l, header + l->name_bytes, l->length_bytes);
    return header_bytes(l) - l->counted +
           (int64_t)DC_CLAMP(length, (uint64_t)l->counted, (uint64_t)DC_LONGEST_STATED);
}

/* Fills `header`, with zeros past the end, and tells how much of it there is. */
static size_t see_header(dc_byte_view *view, int64_t at, size_t wanted, uint8_t header[LONGEST_HEADER])
{
    size_t size;
    const uint8_t *bytes = dc_view_at(view, at, wanted, &size);

    memset(header, 0, LONGEST_HEADER);
    memcpy(header, bytes, DC_MIN(size, wanted));
    return DC_MIN(size, wanted);
}

static dc_wav_format format_of(const dc_chunk_layout *l, const uint8_t *fields)
{
    const int extensible = 0xfffe; /* then the tag starts a GUID */
    int tag = (int)load(l, fields, 2);

    return (dc_wav_format){tag == extensible ? (int)load(l, fields + 24, 2) : tag,
                           (int)load(l, fields + 2, 2), (int)(load(l, fields + 4, 4) & INT32_MAX),
                           (int)load(l, fields + 12, 2), (int)load(l, fields + 14, 2)};
}

static dc_patch patch_of(const dc_chunk_layout *l, int64_t at, int size, int64_t length)
{
    dc_patch patch = {at, size, {0}};

    for (int i = 0; i < DC_MIN(size, 8); i++)
        patch.bytes[i] = (uint8_t)(DC_MIN(length, l->most) >> 8 * (l->is_big_endian ? size - 1 - i : i));
    return patch;
}

/* A length that looks like a streaming writer's is honest all the same if the file ends soon after it. */
static bool is_honest(const dc_source *source, uint64_t length, int64_t start, int64_t end)
{
    if (end <= start || length > (uint64_t)DC_LONGEST_STATED)
        return false;
    if (length > (uint64_t)UINT32_MAX + DC_KIB || dc_is_known_size(length))
        return true;
    return source->seekable && dc_in_range(source->size - end, 0, DC_MIB);
}

/* `field` is where the length was read, and how many bytes it has. */
static void place_samples(dc_byte_view *view, int64_t at, dc_patch field, dc_sample_chunk *chunk)
{
    const dc_chunk_layout *l = chunk->layout;
    int64_t contents = at + header_bytes(l), origin = contents - l->counted;
    uint64_t length = load(l, field.bytes, field.size);
    uint8_t preamble[LONGEST_HEADER];

    chunk->start = contents + l->preamble;
    if (l->preamble == 8 && see_header(view, contents, 4, preamble)) /* AIFF's may be pushed further on */
        chunk->start += (int64_t)load(l, preamble, 4);
    chunk->end = origin + (int64_t)DC_MIN(length, (uint64_t)DC_LONGEST_STATED);
    if (is_honest(view->source, length, chunk->start, chunk->end))
        return;
    int64_t size = view->source->seekable ? view->source->size : DC_LONGEST_STATED;
    chunk->end = INT64_MAX;
    chunk->patches[0] = patch_of(l, field.at, field.size, size - origin);
    if (l->first_chunk > 8) /* CAF has no length for the whole */
        chunk->patches[1] = patch_of(l, l->name_bytes, l->length_bytes, size - header_bytes(l) + l->counted);
}

static dc_patch length_field(const uint8_t *header, int64_t header_at, int offset, int size)
{
    dc_patch field = {header_at + offset, size, {0}};

    memcpy(field.bytes, header + offset, (size_t)size);
    return field;
}

bool dc_find_sample_chunk(dc_byte_view *view, int64_t offset, dc_sample_chunk *chunk)
{
    uint8_t first[LONGEST_HEADER], header[LONGEST_HEADER];
    const dc_chunk_layout *l = layout_of(first, see_header(view, offset, RF64_LENGTH + 8, first));

    *chunk = (dc_sample_chunk){.layout = l ? l : layouts}; /* for what may follow */
    if (!l)
        return dc_find_headed_samples(view, chunk);
    size_t size = (size_t)header_bytes(l);
    for (int64_t at = offset + l->first_chunk; see_header(view, at, size, header) == size;
         at += (int64_t)dc_round_up((size_t)extent_of(l, header), (size_t)l->alignment)) {
        if (memcmp(header, l->samples_name, 4) == 0) {
            bool is_rf64 = memcmp(first + 12, "ds64", 4) == 0;
            place_samples(view, at,
                          is_rf64 ? length_field(first, offset, RF64_LENGTH, 8)
                                  : length_field(header, at, l->name_bytes, l->length_bytes),
                          chunk);
            return true;
        }
        if (memcmp(header, "fmt ", 4) == 0 && see_header(view, at, size + 26, header))
            chunk->format = format_of(l, header + size);
    }
    return false;
}

static bool has_name(const uint8_t *header)
{
    for (int i = 0; i < 4; i++)
        if (!dc_in_range(header[i], ' ', '~'))
            return false;
    return true;
}

static bool starts_file(const dc_chunk_layout *l, const uint8_t *header)
{
    const dc_chunk_layout *own = layout_of(header, LONGEST_HEADER);
    char kind[5] = "";

    if (!own || own->is_big_endian != l->is_big_endian)
        return false;
    memcpy(kind, header + header_bytes(own), 4);
    return dc_is_listed(kind, "WAVE wave");
}

/* Whether the source has this byte, as far as can be told without reading a pipe up to it. */
static bool may_reach(const dc_source *source, int64_t end)
{
    return end <= (source->size < 0 ? source->taken + 16 * (int64_t)DC_MIB : source->size);
}

static int64_t tag_at(dc_byte_view *view, int64_t at)
{
    size_t size;
    const uint8_t *bytes = dc_view_at(view, at, DC_LONGEST_LYRICS, &size);

    return dc_tag_starting(bytes, size);
}

dc_sequel dc_find_next_sample_chunk(dc_byte_view *view, dc_sample_chunk *chunk)
{
    const dc_chunk_layout *l = chunk->layout;
    uint8_t header[LONGEST_HEADER];
    int64_t at = chunk->end, stray = 0;

    for (size_t size; (size = see_header(view, at, LONGEST_HEADER, header));) {
        int64_t passed = dc_is_zeroed(header, size) ? (int64_t)size : tag_at(view, at);

        if (starts_file(l, header))
            return dc_find_sample_chunk(view, at, chunk) ? DC_MORE_SAMPLES : DC_MORE_IS_CUT;
        if (layout_of(header, size))
            return DC_MORE_UNKNOWN;
        if (memcmp(header, l->samples_name, 4) == 0 && extent_of(l, header) > header_bytes(l)) {
            place_samples(view, at, length_field(header, at, l->name_bytes, l->length_bytes), chunk);
            return DC_MORE_SAMPLES;
        }
        if (!passed && has_name(header) && may_reach(view->source, at + extent_of(l, header)))
            passed = extent_of(l, header); /* without its padding, which some leave out */
        stray += !passed && header[0];
        if (stray > DC_FEW_STRAY_BYTES)
            return DC_MORE_UNKNOWN;
        at += DC_MAX(passed, 1);
    }
    return DC_NO_MORE;
}

size_t dc_find_end_of_samples(const uint8_t *bytes, size_t size)
{
    static const char *const marks[][2] = {
        {"RIFF", "WAVE"}, {"RF64", "WAVE"}, {"LIST", "INFO"}, {"id3 ", "ID3"}};
    size_t end = size;

    for (size_t i = 0; i < DC_COUNT(marks); i++) {
        for (const uint8_t *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), marks[i][0], 4));
             at++) {
            size_t offset = (size_t)(at - bytes), kind = DC_MIN(offset + 8, size);
            if (dc_starts_with(bytes + kind, size - kind, marks[i][1]))
                end = DC_MIN(end, offset);
        }
    }
    return end;
}
