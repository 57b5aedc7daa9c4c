#include "input/spelling.h"

#include <sys/stat.h>

#include "base/unicode.h"

bool dc_name_exists(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0;
}

/* Folders and files may come from different machines, so each part is looked for by itself. */
static bool put_part(dc_buffer *found, dc_span part)
{
    size_t before = found->size;

    if (!part.length)
        return true;
    dc_buffer_append(found, part.text, part.length);
    for (dc_spelling spelling = DC_COMPOSED; !dc_name_exists(dc_buffer_text(found)); spelling++) {
        if (spelling > DC_DECOMPOSED || found->failed)
            return false;
        found->size = before;
        dc_put_respelled(found, part, spelling);
    }
    return true;
}

void dc_respell_path(dc_buffer *path)
{
    dc_span rest = dc_span_of(dc_buffer_text(path)), part;
    dc_buffer found = {0};
    bool ok = true;

    while (dc_span_ends_in(rest, " \t"))
        rest.length--;
    if (rest.length == path->size && dc_is_ascii(rest))
        return;
    if (!rest.length || dc_name_exists(rest.text))
        return;
    while (ok && dc_span_split(&rest, '/', &part)) {
        ok = put_part(&found, part);
        dc_buffer_puts(&found, rest.text ? "/" : "");
    }
    if (ok && !found.failed) {
        dc_buffer_clear(path);
        dc_buffer_append(path, found.data, found.size);
    }
    dc_buffer_free(&found);
}
