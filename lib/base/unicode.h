/* Unicode's several spellings of one text. A Mac stores an accent apart from its letter, where a keyboard
 * types the two as one character. */
#pragma once

#include "base/buffer.h"
#include "base/parse.h"

typedef enum {
    DC_COMPOSED,   /* NFC */
    DC_DECOMPOSED, /* NFD */
    DC_FOLDED,     /* NFKC, without case */
} dc_spelling;

bool dc_is_ascii(dc_span text);
/* Text that is not UTF-8 is put as it is. */
void dc_put_respelled(dc_buffer *out, dc_span text, dc_spelling spelling);
