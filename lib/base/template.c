#include "base/template.h"

#include <string.h>

#include "base/size.h"

#define MOST_DIGITS 32

/* A name may have a colon of its own. */
static dc_template_field read_field(dc_span inside)
{
    const char *colon = memrchr(inside.text, ':', inside.length);
    uint64_t width;

    if (!colon)
        return (dc_template_field){inside, 0};
    dc_span name = {inside.text, (size_t)(colon - inside.text)},
            digits = {colon + 1, inside.length - name.length - 1};
    digits.length -= dc_span_ends_in(digits, "d"); /* as Python has it */
    if (!dc_parse_unsigned(digits, &width) || width > MOST_DIGITS)
        return (dc_template_field){inside, 0};
    return (dc_template_field){name, (int)width};
}

bool dc_template_put(dc_buffer *out, const char *text, dc_template_filler *fill, void *context, dc_error *err)
{
    for (const char *at = text; *at; at++) {
        bool is_brace = DC_IS_ONE_OF(*at, '{', '}');
        if (!is_brace || at[1] == at[0]) {
            dc_buffer_putc(out, *at);
            at += is_brace;
            continue;
        }
        const char *end = *at == '{' ? strchr(at, '}') : NULL;
        if (!end)
            return dc_fail(err, DC_INVALID, "a brace has no partner; write {{ and }} for braces themselves");
        if (!fill(context, read_field((dc_span){at + 1, (size_t)(end - at - 1)}), out, err))
            return false;
        at = end;
    }
    return dc_buffer_check(out, err);
}
