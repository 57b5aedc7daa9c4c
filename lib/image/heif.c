/* HEIC and HEIF, through libheif. */
#include <inttypes.h>
#include <libheif/heif.h>
#include <string.h>

#include "base/bytes.h"
#include "base/library.h"
#include "base/zeros.h"
#include "image/codec.h"

#define FUNCTIONS(X)                                                                                         \
    X(heif_context_alloc)                                                                                    \
    X(heif_context_free)                                                                                     \
    X(heif_context_get_primary_image_ID)                                                                     \
    X(heif_context_get_primary_image_handle)                                                                 \
    X(heif_context_read_from_reader)                                                                         \
    X(heif_context_set_max_decoding_threads)                                                                 \
    X(heif_decode_image)                                                                                     \
    X(heif_have_decoder_for_format)                                                                          \
    X(heif_image_get_bits_per_pixel_range)                                                                   \
    X(heif_image_get_height)                                                                                 \
    X(heif_image_get_plane_readonly)                                                                         \
    X(heif_image_get_width)                                                                                  \
    X(heif_image_handle_get_height)                                                                          \
    X(heif_image_handle_get_ispe_height)                                                                     \
    X(heif_image_handle_get_ispe_width)                                                                      \
    X(heif_image_handle_get_luma_bits_per_pixel)                                                             \
    X(heif_image_handle_get_nclx_color_profile)                                                              \
    X(heif_image_handle_get_raw_color_profile)                                                               \
    X(heif_image_handle_get_raw_color_profile_size)                                                          \
    X(heif_image_handle_get_width)                                                                           \
    X(heif_image_handle_has_alpha_channel)                                                                   \
    X(heif_image_handle_is_premultiplied_alpha)                                                              \
    X(heif_image_handle_release)                                                                             \
    X(heif_image_release)                                                                                    \
    X(heif_init)                                                                                             \
    X(heif_nclx_color_profile_free)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} heif;

static void prepare(void)
{
    heif.heif_init(NULL);
}

static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
static dc_library library = {"libheif.so.1", names, &heif, prepare, false};

typedef struct {
    dc_image *image;
    int64_t position;
    bool is_hevc, decoding;
    bool ran_out;  /* libheif's latest request reached past the end */
    int64_t blank; /* where a wiped stretch of the coded picture starts, or 0 */
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_image *decoded;
} reading;

/* The properties that libheif keeps to itself */

/* What is yet to be read of a box's contents. */
typedef struct {
    int64_t at, end;
    char type[5];
} box;

/* 0 at the box's end. */
static uint64_t take(dc_image *image, box *b, int width)
{
    uint8_t bytes[8];
    b->at += width;
    return b->at <= b->end && dc_image_peek(image, b->at - width, bytes, (size_t)width)
               ? dc_load_be(bytes, width)
               : 0;
}

static bool next_box(dc_image *image, box *parent, box *child)
{
    int64_t start = parent->at;
    uint64_t size = take(image, parent, 4);

    *child = (box){0};
    dc_store_le((uint8_t *)child->type, 4, __builtin_bswap32((uint32_t)take(image, parent, 4)));
    size = size == 1 ? take(image, parent, 8) : size;
    if (parent->at > parent->end)
        return false;
    child->at = parent->at;
    child->end = parent->at =
        size && size < (uint64_t)(parent->end - start) ? start + (int64_t)size : parent->end;
    return child->at <= child->end;
}

/* Empty if there is none. */
static box find_box(dc_image *image, box *parent, const char *type)
{
    for (box child; next_box(image, parent, &child);)
        if (strcmp(child.type, type) == 0)
            return child;
    return (box){0};
}

typedef struct {
    int orientation;
    bool is_gray;
    bool has_hevc; /* in any item, since a grid leaves that to its tiles */
} properties;

/* They are numbered from 1. */
static void note_property(dc_image *image, box all, uint64_t number, properties *p)
{
    box b = {0};

    for (; number; number--)
        if (!next_box(image, &all, &b))
            return;
    if (strcmp(b.type, "irot") == 0) {
        p->orientation = dc_then_turn(p->orientation, (int)(take(image, &b, 1) & 3));
    } else if (strcmp(b.type, "imir") == 0) {
        p->orientation = dc_then_mirror(p->orientation, take(image, &b, 1) & 1);
    } else if (strcmp(b.type, "hvcC") == 0) {
        b.at += 16; /* to its chroma format */
        p->is_gray = !(take(image, &b, 1) & 3);
    }
}

static properties read_properties(dc_image *image, heif_item_id item)
{
    box meta = find_box(image, &(box){.end = image->source->size}, "meta");
    properties found = {0};

    meta.at += 4; /* its version and flags */
    box iprp = find_box(image, &meta, "iprp"), all = find_box(image, &iprp, "ipco");
    found.has_hevc = find_box(image, &(box){.at = all.at, .end = all.end}, "hvcC").end != 0;
    for (box links; (links = find_box(image, &iprp, "ipma")).end;) {
        uint64_t head = take(image, &links, 8); /* the version, flags and count */
        int id_width = head >> 56 ? 4 : 2, width = head >> 32 & 1 ? 2 : 1;
        while (links.at < links.end) {
            uint64_t owner = take(image, &links, id_width), count = take(image, &links, 1);
            if (owner != item) {
                links.at += (int64_t)count * width;
                continue;
            }
            while (count--) /* the top bit says whether it is essential */
                note_property(image, all, take(image, &links, width) & (width == 2 ? 0x7fff : 0x7f), &found);
            return found;
        }
    }
    return found;
}

static int inverse_of(int orientation)
{
    bool is_quarter_turn =
        orientation == (DC_TRANSPOSE | DC_MIRROR_X) || orientation == (DC_TRANSPOSE | DC_MIRROR_Y);
    return is_quarter_turn ? orientation ^ (DC_MIRROR_X | DC_MIRROR_Y) : orientation;
}

/* Reading */

static int64_t on_tell(void *context)
{
    return ((reading *)context)->position;
}

/* libheif reads each coded item in one call. HEVC has no long runs of zeros, but its decoder takes them. */
static int on_read(void *into, size_t size, void *context)
{
    reading *r = context;

    if (!dc_image_peek(r->image, r->position, into, size))
        return 1;
    size_t blank = r->decoding ? dc_first_blank(into, size) : size;
    if (blank < size && !r->blank)
        r->blank = r->position + (int64_t)blank;
    r->position += (int64_t)size;
    return 0;
}

static int on_seek(int64_t position, void *context)
{
    ((reading *)context)->position = DC_CLAMP(position, 0, INT64_MAX / 2);
    return 0;
}

static enum heif_reader_grow_status on_wait(int64_t size, void *context)
{
    reading *r = context;
    r->ran_out = size > r->image->source->size;
    return r->ran_out ? heif_reader_grow_status_size_beyond_eof : heif_reader_grow_status_size_reached;
}

static bool check(const reading *r, struct heif_error result, dc_error *err)
{
    int length = (int)strcspn(result.message, "\n");

    if (!result.code)
        return true;
    if (result.subcode == heif_suberror_Security_limit_exceeded)
        return dc_fail(err, DC_LIMIT, "the picture is over a limit of libheif's: %.*s", length,
                       result.message);
    if (result.code == heif_error_Memory_allocation_error)
        return dc_fail_memory(err);
    if (result.code == heif_error_Unsupported_feature || result.code == heif_error_Unsupported_filetype)
        return dc_fail(err, DC_UNSUPPORTED, "this kind of HEIF is not supported: %.*s", length,
                       result.message);
    if (result.subcode == heif_suberror_End_of_data && r->ran_out)
        return dc_image_fail_cut(r->image, err);
    return dc_fail(err, DC_DAMAGED, "its HEIF data is cut or broken: %.*s", length, result.message);
}

static void end_file(void *state)
{
    reading *r = state;

    if (r->decoded)
        heif.heif_image_release(r->decoded);
    if (r->handle)
        heif.heif_image_handle_release(r->handle);
    if (r->context)
        heif.heif_context_free(r->context);
    *r = (reading){0};
}

static bool describe(reading *r, dc_error *err)
{
    dc_image *image = r->image;
    dc_format *format = &image->info.format;
    struct heif_color_profile_nclx *tags = NULL;
    heif_item_id item = 0;

    heif.heif_context_get_primary_image_ID(r->context, &item);
    properties own = read_properties(image, item);
    r->is_hevc = own.has_hevc;
    int alpha = !!heif.heif_image_handle_has_alpha_channel(r->handle),
        channels = (own.is_gray ? 1 : 3) + alpha;
    int bits = heif.heif_image_handle_get_luma_bits_per_pixel(r->handle);
    if (bits < 8 || bits > 16)
        return dc_fail(err, DC_DAMAGED, "its HEIF data is cut or broken: the picture has no depth");
    image->info = (dc_image_info){"heif", channels, bits, .unturning = inverse_of(own.orientation)};
    if (!dc_image_describe(image, heif.heif_image_handle_get_width(r->handle),
                           heif.heif_image_handle_get_height(r->handle), channels, bits > 8 ? DC_U16 : DC_U8,
                           err))
        return false;
    format->bits = bits;
    format->step = 3 + alpha; /* gray comes as RGB */
    if (!heif.heif_image_handle_get_nclx_color_profile(r->handle, &tags).code) {
        dc_format_set_light(format, (int)tags->transfer_characteristics, (int)tags->color_primaries);
        heif.heif_nclx_color_profile_free(tags);
    }
    if (image->use == DC_FOR_INFO)
        return true;
    return dc_limit_picture(image->limits, heif.heif_image_handle_get_ispe_width(r->handle),
                            heif.heif_image_handle_get_ispe_height(r->handle), err);
}

static bool open_heif(dc_image *image, void *state, dc_error *err)
{
    static const struct heif_reader reader = {1, on_tell, on_read, on_seek, .wait_for_file_size = on_wait};
    reading *r = state;

    end_file(r);
    r->image = image;
    if (!dc_library_load(&library, err))
        return false;
    if (!(r->context = heif.heif_context_alloc()))
        return dc_fail_memory(err);
    heif.heif_context_set_max_decoding_threads(r->context, 0); /* the pool has the cores */
    if (!check(r, heif.heif_context_read_from_reader(r->context, &reader, r, NULL), err))
        return false;
    if (!check(r, heif.heif_context_get_primary_image_handle(r->context, &r->handle), err))
        return false;
    return describe(r, err);
}

static bool decode_heif(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    static const enum heif_chroma layouts[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE}};
    const enum heif_channel all = heif_channel_interleaved;
    const dc_format *format = &picture->format;
    reading *r = state;
    int stride;

    (void)part;
    if (r->is_hevc && !heif.heif_have_decoder_for_format(heif_compression_HEVC))
        return dc_fail(
            err, DC_TRANSIENT,
            "libheif has no decoder for HEIC (on Debian and Ubuntu, install libheif-plugin-libde265)");
    r->decoding = true;
    if (!check(r,
               heif.heif_decode_image(r->handle, &r->decoded, heif_colorspace_RGB,
                                      layouts[format->type == DC_U16][format->has_alpha], NULL),
               err))
        return false;
    const uint8_t *pixels = heif.heif_image_get_plane_readonly(r->decoded, all, &stride);
    bool same_size = heif.heif_image_get_width(r->decoded, all) == format->width &&
                     heif.heif_image_get_height(r->decoded, all) == format->height;
    if (!same_size || heif.heif_image_get_bits_per_pixel_range(r->decoded, all) != format->bits)
        return dc_fail(err, DC_DAMAGED, "its picture is not of the size and depth that its header says");
    dc_picture_pick(picture, pixels, (size_t)stride);
    if (format->has_alpha && heif.heif_image_handle_is_premultiplied_alpha(r->handle))
        dc_unpremultiply(picture);
    if (!r->blank)
        return true;
    dc_fail_at(err, r->blank, "damaged near byte %" PRId64 ": part of the picture is blank", r->blank);
    return image->salvaged = dc_salvage(err, image->damage);
}

static bool read_profile(dc_image *image, void *state, dc_buffer *out)
{
    const reading *r = state;
    size_t size = heif.heif_image_handle_get_raw_color_profile_size(r->handle);
    void *room = dc_buffer_extend(out, size);

    (void)image;
    if (room && size)
        heif.heif_image_handle_get_raw_color_profile(r->handle, room);
    return size > 0;
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    return dc_has_brand(head, "heic heix heim heis mif1");
}

const dc_image_codec dc_heif_codec = {matches,         open_heif, decode_heif, NULL,
                                      sizeof(reading), end_file,  read_profile};
