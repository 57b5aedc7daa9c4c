#include "base/unicode.h"

#include <ctype.h>
#include <stdlib.h>
#include <unicase.h>
#include <uninorm.h>

#include "base/text.h"

bool dc_is_ascii(dc_span text)
{
    for (size_t i = 0; i < text.length; i++)
        if ((uint8_t)text.text[i] > 127)
            return false;
    return true;
}

void dc_put_respelled(dc_buffer *out, dc_span text, dc_spelling spelling)
{
    const uint8_t *bytes = (const uint8_t *)text.text;
    size_t length;

    if (dc_is_ascii(text) || !dc_utf8_valid(text.text, text.length)) {
        for (size_t i = 0; i < text.length; i++)
            dc_buffer_putc(out, spelling == DC_FOLDED ? tolower(bytes[i]) : bytes[i]);
        return;
    }
    uint8_t *result = spelling == DC_FOLDED
                          ? u8_casefold(bytes, text.length, NULL, UNINORM_NFKC, NULL, &length)
                          : u8_normalize(spelling == DC_COMPOSED ? UNINORM_NFC : UNINORM_NFD, bytes,
                                         text.length, NULL, &length);
    if (result)
        dc_buffer_append(out, result, length);
    out->failed |= !result;
    free(result);
}
