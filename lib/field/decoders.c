#include "field/decoders.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "input/kinds.h"

const char *const dc_image_spec_names[] = {
    "l8",     "rgb8",     "rgba8", "l",         "rgb",  "rgba", "torchl8", "torchrgb8", "torchrgba8",
    "torchl", "torchrgb", "torch", "torchrgba", "pill", "pil",  "pilrgb",  "pilrgba",   NULL};

bool dc_apply_image_spec(dc_pixel_options *o, int spec)
{
    const char *name = dc_image_spec_names[spec];
    bool torch = strncmp(name, "torch", 5) == 0, pil = strncmp(name, "pil", 3) == 0;
    const char *mode = name + (torch ? 5 : pil ? 3 : 0);

    o->color = *mode == 'l' ? DC_COLOR_GRAY : strncmp(mode, "rgba", 4) == 0 ? DC_COLOR_RGBA : DC_COLOR_RGB;
    o->type = pil || strchr(mode, '8') ? DC_U8 : DC_F32;
    o->layout = torch && *mode != 'l' ? DC_CHW : DC_HWC;
    o->has_color = o->has_type = o->has_layout = true;
    return *mode == 'l';
}

dc_member_decoder dc_decoder_by_extension(dc_span field)
{
    const struct {
        const char *extensions;
        dc_member_kind kind;
        dc_tree_format tree;
    } table[] = {
        {"txt text transcript", DC_AS_TEXT, 0},
        {"cls cls2 index inx id", DC_AS_INT, 0},
        {"json jsn", DC_AS_JSON_TEXT, 0},
        {dc_picture_files.extensions, DC_AS_IMAGE, 0},
        {"npy", DC_AS_TREE, DC_NPY},
        {"npz", DC_AS_TREE, DC_NPZ},
        {"ten tb", DC_AS_TREE, DC_TENBIN},
        {"mp msg", DC_AS_TREE, DC_MSGPACK},
        {"cbor", DC_AS_TREE, DC_CBOR},
        {"pkl pickle pyd", DC_AS_TREE, DC_PICKLE},
        {"pth", DC_AS_TREE, DC_PTH},
        {dc_video_files.extensions, DC_AS_VIDEO, 0},
        {dc_media_files.extensions, DC_AS_AUDIO, 0},
    };
    const char *dot = memrchr(field.text, '.', field.length), *end = field.text + field.length;
    dc_span extension = dot ? (dc_span){dot + 1, (size_t)(end - dot - 1)} : field;

    for (size_t i = 0; i < DC_COUNT(table); i++)
        if (dc_span_is_listed(extension, table[i].extensions, ' '))
            return (dc_member_decoder){table[i].kind, table[i].tree, -1};
    return (dc_member_decoder){.spec = -1};
}

/* "rgb" and "rgba" are specs as well as SGI's extensions, and here mean the specs. */
bool dc_decoder_by_name(const char *name, dc_member_decoder *decoder)
{
    for (int spec = 0; dc_image_spec_names[spec]; spec++) {
        if (strcasecmp(name, dc_image_spec_names[spec]) == 0) {
            *decoder = (dc_member_decoder){DC_AS_IMAGE, 0, spec};
            return true;
        }
    }
    *decoder = dc_decoder_by_extension(dc_span_of(name));
    if (strcasecmp(name, "mask") == 0)
        decoder->kind = DC_AS_MASK;
    return !strchr(name, '.') && (decoder->kind != DC_AS_BYTES || strcasecmp(name, "bytes") == 0);
}

bool dc_drop_suffix(dc_span *field, dc_span suffix)
{
    if (suffix.length > field->length)
        return false;
    size_t rest = field->length - suffix.length;
    bool starts_part = !rest || field->text[rest - 1] == '.';
    if (!starts_part || !dc_span_is_like((dc_span){field->text + rest, suffix.length}, suffix))
        return false;
    field->length = rest ? rest - 1 : 0;
    return true;
}

const dc_suffix_rule *dc_find_rule(const dc_suffix_rules *rules, dc_span field)
{
    const dc_suffix_rule *best = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        dc_span rest = field;
        size_t longest = best ? best->suffix.length : 0;
        if (rules->at[i].suffix.length >= longest && dc_drop_suffix(&rest, rules->at[i].suffix))
            best = &rules->at[i];
    }
    return best;
}

dc_member_plan dc_plan_member(const char *field, const dc_suffix_rules *as, const dc_suffix_rules *handlers)
{
    dc_span name = dc_span_of(field);
    dc_member_plan plan = {.inflates = dc_drop_suffix(&name, dc_span_of("gz"))};
    const dc_suffix_rule *chosen = dc_find_rule(as, name), *handler = dc_find_rule(handlers, name);

    if (handler) {
        plan.handler = handler->command;
        dc_drop_suffix(&name, handler->suffix);
        chosen = chosen ? chosen : dc_find_rule(as, name);
    }
    plan.decoder = chosen ? chosen->decoder : dc_decoder_by_extension(name);
    if (!chosen && strncmp(field, "__", 2) == 0)
        plan.decoder.kind = DC_AS_TEXT;
    return plan;
}

bool dc_parse_int_member(dc_span text, int64_t *value, dc_error *err)
{
    while (text.length && isspace((unsigned char)text.text[text.length - 1]))
        text.length--;
    while (text.length && isspace((unsigned char)*text.text))
        text = (dc_span){text.text + 1, text.length - 1};
    if (!dc_parse_int(text, value))
        return dc_fail(err, DC_DAMAGED, "'%.*s' is not a whole number of 64 bits",
                       (int)DC_MIN(text.length, 40), text.text);
    return true;
}

static bool add_int(dc_record *record, const char *field, dc_span text, dc_error *err)
{
    int64_t value;

    if (!dc_parse_int_member(text, &value, err))
        return false;
    dc_record_add(record, field, NULL, DC_I64, DC_SCALAR, &value);
    dc_record_set(record, field, "kind", "int");
    return true;
}

bool dc_add_plain_member(dc_record *record, const char *field, const dc_member_decoder *decoder,
                         const uint8_t *bytes, size_t size, const dc_limits *limits, dc_error *err)
{
    size_t bom = decoder->kind == DC_AS_BYTES ? 0 : dc_utf8_bom((const char *)bytes, size);
    dc_span text = {(const char *)bytes + bom, size - bom};

    if (decoder->kind == DC_AS_INT)
        return add_int(record, field, text, err);
    if (decoder->kind == DC_AS_TREE)
        return dc_add_tree(record, field, decoder->tree, bytes, size, limits, err);
    if (decoder->kind == DC_AS_TEXT && !dc_utf8_valid(text.text, text.length))
        return dc_fail(err, DC_DAMAGED, "the text is not UTF-8");
    if (decoder->kind == DC_AS_JSON_TEXT &&
        !dc_json_check(text.text, text.length, &(dc_json_rules){limits->depth, true, NULL}, err))
        return false;
    const char *kind = decoder->kind == DC_AS_TEXT ? "text" : "json";
    dc_record_add_bytes(record, field, decoder->kind == DC_AS_BYTES ? "bytes" : kind, text.text, text.length);
    return true;
}
