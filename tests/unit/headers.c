/* Parameter sets, and what is replayed of them after a seek. */
#include <string.h>

#include "chance.h"
#include "check.h"
#include "codec/setup.h"
#include "codec/sps.h"

/* From 0s and 1s, among which spaces are passed over. */
static dc_sps read_sps(enum AVCodecID codec, const char *bits)
{
    uint8_t bytes[128] = {0};
    size_t count = 0;

    for (; *bits; bits++) {
        if (*bits == ' ')
            continue;
        bytes[count / 8] |= (uint8_t)((*bits - '0') << (7 - count % 8));
        count++;
    }
    return dc_sps_read(codec, &(dc_unit){DC_UNIT_SPS, bytes, bytes, bytes + (count + 7) / 8});
}

#define ONES_32 "11111111111111111111111111111111"
/* The header, profile, size and block sizes; PCM; a set of two references, and one that picks among them; and
 * one long-term reference. */
#define HEVC_UP_TO_VUI                                                                                       \
    "01000010 00000001 0000 000 1" ONES_32 ONES_32 ONES_32 "1 010 00100 00100 0 1 1 1 1 111 111111 0"        \
    "1 1 1 01110111 1 1 0"                                                                                   \
    "011 010 010 1 1 1 1"                                                                                    \
    "1 0 1 1 01 00"                                                                                          \
    "1 010 0000 1"                                                                                           \
    "1 1"

static void hevc_states_its_range_or_not(void)
{
    CHECK(read_sps(AV_CODEC_ID_HEVC, HEVC_UP_TO_VUI "0 1").lacks_range);
    CHECK(read_sps(AV_CODEC_ID_HEVC, HEVC_UP_TO_VUI "1 1 11111111" ONES_32 "1 1 0 1").lacks_range);
    dc_sps stated = read_sps(AV_CODEC_ID_HEVC, HEVC_UP_TO_VUI "1 1 00000001 0 1 101 0");
    CHECK(!stated.lacks_range && stated.has_one_layer);
    CHECK(!read_sps(AV_CODEC_ID_HEVC, "01000010 00000001 0000 000 1").has_one_layer);
}

static void h264_is_monochrome_or_progressive(void)
{
    /* High, with a scaling list that ends after two entries */
    dc_sps gray =
        read_sps(AV_CODEC_ID_H264, "01100111 01100100 00000000 00011110 1 1 1 1 0 1 1 010 000010011 0000000"
                                   "1 1 1 010 0 00100 00100 0 1");
    CHECK(gray.is_monochrome && !gray.is_progressive);
    /* Baseline, with a cycle of two picture orders */
    dc_sps plain = read_sps(AV_CODEC_ID_H264,
                            "01100111 01000010 00000000 00011110 1 1 010 0 1 1 011 1 1 010 0 011 011 1");
    CHECK(!plain.is_monochrome && plain.is_progressive);
}

/* A packet with one H.264 PPS, whose body is this letter. */
static dc_units packet_with(uint8_t bytes[10], char letter)
{
    memcpy(bytes, "\0\0\1\x68?\0\0\1\x65", 10);
    bytes[4] = (uint8_t)letter;
    return dc_units_of(&(AVCodecParameters){.codec_id = AV_CODEC_ID_H264}, bytes, 10);
}

/* Where each letter comes last decides what the decoder is left with. */
static void last_letters(const uint8_t *letters, size_t count, size_t step, char order[5])
{
    memset(order, 0, 5);
    while (count--)
        if (!strchr(order, letters[count * step]))
            order[strlen(order)] = (char)letters[count * step];
}

static void a_replay_ends_as_the_packets_did(void)
{
    for (int round = 0; round < 200; round++) {
        uint8_t letters[100], bytes[10];
        size_t start = (size_t)between(1, 100);
        dc_setup_log log = {0};
        dc_buffer out = {0};
        dc_error err;
        char wanted[5], got[5];

        for (int i = 0; i < 100; i++) {
            letters[i] = (uint8_t)between('a', 'd');
            CHECK(dc_setup_add(&log, packet_with(bytes, (char)letters[i]), i, &err));
        }
        dc_setup_put(&log, 0, (int64_t)start, packet_with(bytes, 'z'), &out);
        last_letters(letters, start, 1, wanted);
        last_letters(out.data + 4, out.size / 5, 5, got);
        CHECK(strcmp(got, wanted) == 0);
        CHECK(out.size / 5 <= 8);
        dc_buffer_free(&out);
        dc_setup_free(&log);
    }
}

int main(void)
{
    RUN(hevc_states_its_range_or_not);
    RUN(h264_is_monochrome_or_progressive);
    RUN(a_replay_ends_as_the_packets_did);
    return check_status();
}
