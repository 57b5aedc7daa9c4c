#include "container/bare.h"

#include <stdbool.h>
#include <string.h>

#include "base/bytes.h"

#define ID3V1_BYTES 128
#define APE_FOOTER 32 /* its size counts this, but not the header of the same length that it may have */

int64_t dc_tag_ending(const uint8_t *bytes, size_t size)
{
    if (size >= APE_FOOTER && memcmp(bytes + size - APE_FOOTER, "APETAGEX", 8) == 0) {
        const uint8_t *footer = bytes + size - APE_FOOTER;
        return (int64_t)dc_load_le(footer + 12, 4) + (footer[23] & 0x80 ? APE_FOOTER : 0);
    }
    return size >= ID3V1_BYTES && memcmp(bytes + size - ID3V1_BYTES, "TAG", 3) == 0 ? ID3V1_BYTES : 0;
}

int dc_mp3_frame_size(const uint8_t *bytes, size_t size)
{
    static const int kilobits[3][16] = {{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
                                        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
                                        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384}};
    static const int rates[4][4] = {{11025, 12000, 8000}, {0}, {22050, 24000, 16000}, {44100, 48000, 32000}};

    if (size < 3 || bytes[0] != 0xff || ((bytes[1] & 0xe6) != 0xe2 && (bytes[1] & 0xe6) != 0xe4))
        return 0;
    int version = bytes[1] >> 3 & 3;
    bool mpeg1 = version == 3, layer2 = bytes[1] & 4;
    int rate = rates[version][bytes[2] >> 2 & 3],
        bits = 1000 * kilobits[mpeg1 ? 1 + layer2 : 0][bytes[2] >> 4];
    return rate && bits ? (mpeg1 || layer2 ? 144 : 72) * bits / rate + (bytes[2] >> 1 & 1) : 0;
}
