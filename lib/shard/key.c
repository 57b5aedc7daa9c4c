#include "shard/key.h"

#include <string.h>

#include "base/parse.h"

const char *dc_end_of_key(const char *name)
{
    const char *slash = strrchr(name, '/'), *last = slash ? slash + 1 : name;
    dc_span rest = dc_span_of(name), part;

    for (bool top = true; dc_span_split(&rest, '/', &part); top &= dc_span_is(part, ".")) {
        bool reserved = part.length >= 4 && memcmp(part.text, "__", 2) == 0 &&
                        memcmp(part.text + part.length - 2, "__", 2) == 0;
        if ((top && reserved) || dc_span_is(part, "__MACOSX"))
            return NULL;
    }
    return *last == '.' ? NULL : strchr(last, '.');
}
