#include "data/spell.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

/* Escapes all but ASCII, which is also the only way to write a lone surrogate. */
static void put_ascii(dc_buffer *out, const dc_node *text)
{
    static const char named[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";

    dc_buffer_putc(out, '"');
    for (size_t at = 0; at < text->size;) {
        uint32_t code = text->bytes[at++];
        int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
        for (code &= more ? 0x3fU >> more : 0x7f; more; more--)
            code = code << 6 | (text->bytes[at++] & 0x3f);
        const char *found = code && code < 0x80 ? strchr(named, (int)code) : NULL;
        if (found)
            dc_buffer_printf(out, "\\%c", letters[found - named]);
        else if (code >= ' ' && code <= '~')
            dc_buffer_putc(out, (int)code);
        else if (code <= 0xffff)
            dc_buffer_printf(out, "\\u%04x", code);
        else
            dc_buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
    }
    dc_buffer_putc(out, '"');
}

static void put_float(dc_buffer *out, double value)
{
    if (isnan(value))
        dc_buffer_puts(out, "NaN");
    else if (isinf(value))
        dc_buffer_puts(out, value < 0 ? "-Infinity" : "Infinity");
    else if (value == trunc(value) && fabs(value) < 1e17) /* or it would read back as an integer */
        dc_buffer_printf(out, "%.1f", value);
    else
        dc_json_put_number(out, value, false);
}

void dc_spell_scalar(dc_buffer *out, const dc_node *node)
{
    switch (node->kind) {
    case DC_NODE_BOOL:
        dc_buffer_puts(out, node->integer ? "true" : "false");
        break;
    case DC_NODE_INT:
        dc_buffer_put_int(out, node->integer);
        break;
    case DC_NODE_DIGITS:
        dc_buffer_append(out, node->text, node->size);
        break;
    case DC_NODE_FLOAT:
        put_float(out, node->real);
        break;
    case DC_NODE_TEXT:
        if (memchr(node->text, 0xed, node->size) && !dc_utf8_valid(node->text, node->size))
            put_ascii(out, node);
        else
            dc_json_put_text(out, node->text, node->size);
        break;
    default:
        dc_buffer_puts(out, "null");
    }
}

static bool put_key_part(dc_buffer *out, const dc_node *node)
{
    if (node->kind == DC_NODE_TEXT) {
        put_ascii(out, node);
    } else if (node->kind < DC_NODE_TEXT) {
        dc_spell_scalar(out, node);
    } else if (node->kind == DC_NODE_LIST) {
        dc_buffer_putc(out, '[');
        for (size_t i = 0; i < node->size; i++) {
            dc_buffer_puts(out, i ? ", " : "");
            if (!put_key_part(out, node->items[i]))
                return false;
        }
        dc_buffer_putc(out, ']');
    }
    return node->kind <= DC_NODE_TEXT || node->kind == DC_NODE_LIST;
}

bool dc_spell_key(dc_buffer *out, const dc_node *key)
{
    bool is_utf8 = key->kind == DC_NODE_BYTES && dc_utf8_valid(key->text, key->size);
    if (key->kind != DC_NODE_TEXT && !is_utf8)
        return put_key_part(out, key);
    dc_buffer_append(out, key->text, key->size);
    return true;
}
