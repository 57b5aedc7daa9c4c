#include "base/unicode.h"

#include <ctype.h>
#include <stdlib.h>
#include <unicase.h>
#include <uninorm.h>
#include <unistring/version.h>

#include "base/library.h"
#include "base/text.h"

#if _LIBUNISTRING_VERSION >= 0x010100
#define SONAME "libunistring.so.5"
#else
#define SONAME "libunistring.so.2"
#endif

/* The last three are data. */
#define SYMBOLS(X) X(u8_normalize) X(u8_casefold) X(uninorm_nfc) X(uninorm_nfd) X(uninorm_nfkc)

static struct {
    SYMBOLS(DC_LIBRARY_POINTER)
} lib;

static bool load(void)
{
    static const char *const names[] = {SYMBOLS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {SONAME, names, &lib, NULL, false};
    dc_error ignored;
    return dc_library_load(&library, &ignored);
}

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

    if (dc_is_ascii(text) || !dc_utf8_valid(text.text, text.length) || !load()) {
        for (size_t i = 0; i < text.length; i++)
            dc_buffer_putc(out, spelling == DC_FOLDED ? tolower(bytes[i]) : bytes[i]);
        return;
    }
    uint8_t *result = spelling == DC_FOLDED
                          ? lib.u8_casefold(bytes, text.length, NULL, lib.uninorm_nfkc, NULL, &length)
                          : lib.u8_normalize(spelling == DC_COMPOSED ? lib.uninorm_nfc : lib.uninorm_nfd,
                                             bytes, text.length, NULL, &length);
    if (result)
        dc_buffer_append(out, result, length);
    out->failed |= !result;
    free(result);
}
