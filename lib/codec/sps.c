#include "codec/sps.h"

#include "base/size.h"

#define MOST_PICTURES 64 /* in any of HEVC's lists of references, and of such lists */

typedef struct {
    const uint8_t *at, *end;
    int bit, zeros;
    bool failed; /* all further bits are 0 */
} bit_reader;

/* A 3 after two zero bytes is only there to prevent a start code. */
static unsigned read_bit(bit_reader *r)
{
    if ((r->failed |= r->at == r->end))
        return 0;
    unsigned bit = *r->at >> (7 - r->bit) & 1;
    if (++r->bit < 8)
        return bit;
    r->bit = 0;
    r->zeros = *r->at++ ? 0 : r->zeros + 1;
    if (r->zeros == 2 && r->at < r->end && *r->at == 3) {
        r->at++;
        r->zeros = 0;
    }
    return bit;
}

/* The last 32 of them. */
static uint32_t read_bits(bit_reader *r, uint32_t count)
{
    uint32_t value = 0;
    while (count--)
        value = value << 1 | read_bit(r);
    return value;
}

/* An Exp-Golomb code. */
static uint32_t read_code(bit_reader *r)
{
    uint32_t length = 0;

    while (!read_bit(r))
        if ((r->failed |= ++length > 31))
            return 0;
    return (1U << length) - 1 + read_bits(r, length);
}

static uint32_t read_count(bit_reader *r, uint32_t most)
{
    uint32_t count = read_code(r);
    return (r->failed |= count > most) ? 0 : count;
}

static void skip_codes(bit_reader *r, uint32_t count)
{
    while (count--)
        read_code(r);
}

/* Each entry is a signed step from the last, and one that comes to 0 ends the list. */
static void skip_h264_scaling_list(bit_reader *r, int count)
{
    for (uint8_t scale = 8; count && scale; count--) {
        uint32_t code = read_code(r);
        scale = (uint8_t)(code % 2 ? scale + code / 2 + 1 : scale - code / 2);
    }
}

static dc_sps read_h264(bit_reader *r)
{
    uint32_t profile = read_bits(r, 16) & 255, chroma = 1;

    read_bits(r, 16); /* constraints and level */
    skip_codes(r, 1);
    if (!DC_IS_ONE_OF(profile, 66, 77, 88)) { /* Baseline, Main, Extended */
        chroma = read_code(r);
        read_bits(r, chroma == 3);
        skip_codes(r, 2); /* depths */
        read_bit(r);
        int lists = !read_bit(r) ? 0 : chroma == 3 ? 12 : 8;
        for (int i = 0; i < lists; i++)
            if (read_bit(r))
                skip_h264_scaling_list(r, i < 6 ? 16 : 64);
    }
    skip_codes(r, 1);
    uint32_t order_type = read_code(r);
    skip_codes(r, order_type == 0);
    if (order_type == 1) {
        read_bit(r);
        skip_codes(r, 2);
        skip_codes(r, read_count(r, 255));
    }
    skip_codes(r, 1); /* references */
    read_bit(r);
    skip_codes(r, 2); /* size */
    return (dc_sps){.is_monochrome = chroma == 0, .is_progressive = read_bit(r)};
}

static void skip_hevc_profiles(bit_reader *r, uint32_t sublayers)
{
    const uint32_t profile = 88, level = 8;
    uint32_t bits = 0;

    read_bits(r, profile + level);
    for (uint32_t i = 0; i < (sublayers ? 8 : 0); i++) {
        uint32_t present = read_bits(r, 2);
        bits += i < sublayers ? (present >> 1) * profile + (present & 1) * level : 0;
    }
    read_bits(r, bits);
}

static void skip_hevc_scaling_lists(bit_reader *r)
{
    for (int size = 0; size < 4; size++)
        for (int i = 0; i < (size == 3 ? 2 : 6); i++)
            skip_codes(r, !read_bit(r) ? 1 : size == 0 ? 16 : size == 1 ? 64 : 65);
}

/* A set either lists its pictures, or picks among those of the set before and one more. */
static void skip_hevc_reference_sets(bit_reader *r)
{
    for (uint32_t i = 0, sets = read_count(r, MOST_PICTURES), pictures = 0; i < sets; i++) {
        if (i && read_bit(r)) {
            uint32_t candidates = pictures + 1;
            read_bit(r);
            skip_codes(r, 1);
            for (pictures = 0; candidates; candidates--)
                pictures += read_bit(r) ? 1 : read_bit(r);
            continue;
        }
        pictures = read_count(r, MOST_PICTURES);
        pictures += read_count(r, MOST_PICTURES);
        for (uint32_t k = 0; k < pictures; k++) {
            skip_codes(r, 1);
            read_bit(r);
        }
    }
}

/* From the video usability information, with its own flag. */
static bool states_range(bit_reader *r)
{
    if (!read_bit(r))
        return false;
    if (read_bit(r) && read_bits(r, 8) == 255) /* an aspect that has no number */
        read_bits(r, 32);
    read_bits(r, read_bit(r)); /* overscan */
    return read_bit(r);
}

static dc_sps read_hevc(bit_reader *r)
{
    uint32_t sublayers = read_bits(r, 24) >> 1 & 7;

    skip_hevc_profiles(r, sublayers);
    skip_codes(r, 1);
    read_bits(r, read_code(r) == 3);
    skip_codes(r, 2);               /* size */
    skip_codes(r, 4 * read_bit(r)); /* crop */
    skip_codes(r, 2);               /* depths */
    uint32_t order_bits = read_count(r, 12) + 4;
    skip_codes(r, 3 * (read_bit(r) ? sublayers + 1 : 1) + 6); /* delays, then sizes of blocks */
    if (read_bits(r, read_bit(r)))
        skip_hevc_scaling_lists(r);
    if (read_bits(r, 3) & 1) { /* PCM */
        read_bits(r, 8);
        skip_codes(r, 2);
        read_bit(r);
    }
    skip_hevc_reference_sets(r);
    if (read_bit(r)) /* long-term references */
        read_bits(r, read_count(r, MOST_PICTURES) * (order_bits + 1));
    read_bits(r, 2);
    return (dc_sps){.lacks_range = !states_range(r), .has_one_layer = !sublayers};
}

dc_sps dc_sps_read(enum AVCodecID codec, const dc_unit *unit)
{
    bit_reader reader = {unit->body, unit->end, .failed = false};
    dc_sps sps = codec == AV_CODEC_ID_HEVC ? read_hevc(&reader) : read_h264(&reader);
    return reader.failed ? (dc_sps){0} : sps;
}

dc_sps dc_sps_stated(const AVCodecParameters *codec)
{
    dc_unit unit;
    return dc_find_stated_sps(codec, &unit) ? dc_sps_read(codec->codec_id, &unit) : (dc_sps){0};
}
