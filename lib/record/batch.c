#include "record/batch.h"

#include <string.h>

#include "base/json.h"
#include "record/read.h"

typedef enum { STACKED, TEXT, JSON, BYTES } joining;

static joining joining_of(const dc_record *record, const char *field)
{
    const char *kind = dc_record_kind(record, field);
    if (strcmp(kind, "text") == 0)
        return TEXT;
    if (strcmp(kind, "json") == 0)
        return JSON;
    return strcmp(kind, "bytes") == 0 ? BYTES : STACKED;
}

static const char *advice_on_misfit(const dc_record *first, const dc_record *record, const dc_tensor *tensor,
                                    const dc_tensor *model)
{
    const char *kind = dc_record_kind(record, tensor->name);
    const dc_tensor *theirs = dc_record_tensor(first, tensor->name, "index"),
                    *own = dc_record_tensor(record, tensor->name, "index");

    if (strcmp(kind, "audio") == 0)
        return "give audio one length and layout, as with --audio-seconds, --end or --chunk, --sample-rate "
               "and --channels, or add --pad-batch";
    if (!dc_is_listed(kind, "image video"))
        return "leave it out with --select, or pass it on as bytes with shardcat --only";
    if (theirs && own && theirs->bytes != own->bytes)
        return "give them one number of frames, as with clipsample, or --sampler in shardcat";
    if (tensor->type != model->type)
        return "give them one type, with --dtype";
    return "give them one size and --color, as with --short 256 --crop 224, or --long 224 --pad 224, or add "
           "--pad-batch";
}

static bool fail_unequal(const dc_tensor *tensor, const dc_tensor *model, const char *advice, dc_error *err)
{
    dc_buffer text = {0};
    dc_buffer_printf(&text, "%.100s is %s ", tensor->name, dc_dtype_name(tensor->type));
    dc_put_sides(&text, tensor->rank, tensor->sides);
    dc_buffer_printf(&text, ", but its batch holds %s ", dc_dtype_name(model->type));
    dc_put_sides(&text, model->rank, model->sides);
    dc_error_set(err, DC_INVALID, "%s; %s", dc_buffer_text(&text), advice);
    dc_buffer_free(&text);
    return false;
}

static const char *advice_on_absence(const dc_record *owner, const char *name)
{
    const char *colon = strrchr(name, ':');

    if (strcmp(colon ? colon + 1 : name, "audio") == 0 && strcmp(dc_record_kind(owner, name), "audio") == 0)
        return "a video without audio gets silence if you give --audio-seconds, --sample-rate and --channels";
    return "choose fields with --select, or name them alike with shardcat --rename";
}

static bool accepts_tensor(const dc_record *first, const dc_record *record, const dc_tensor *tensor,
                           const dc_limits *limits, dc_error *err)
{
    const dc_tensor *model = dc_record_tensor(first, tensor->name, NULL);
    joining how = joining_of(record, tensor->name);

    if (!model)
        return dc_fail(err, DC_INVALID, "it has %.100s, which its batch lacks; %s", tensor->name,
                       advice_on_absence(record, tensor->name));
    if (how != joining_of(first, tensor->name))
        return dc_fail(err, DC_INVALID, "%.100s is %s, but its batch holds %s", tensor->name,
                       dc_record_kind(record, tensor->name), dc_record_kind(first, tensor->name));
    if (how != STACKED)
        return dc_record_check_text(record, tensor, limits->depth, err);
    if (tensor->rank >= DC_MAX_RANK)
        return dc_fail(err, DC_LIMIT, "%.100s already has the most axes, %d", tensor->name, DC_MAX_RANK);
    return true;
}

bool dc_batch_fits(const dc_record *first, const dc_record *record, bool pads, dc_error *err)
{
    for (size_t i = 0; i < record->tensors.count; i++) {
        const dc_tensor *tensor = &record->tensors.at[i],
                        *model = dc_record_tensor(first, tensor->name, NULL);
        bool alike =
            tensor->type == model->type && tensor->rank == model->rank &&
            (pads || memcmp(tensor->sides, model->sides, (size_t)tensor->rank * sizeof *tensor->sides) == 0);
        if (!alike && joining_of(record, tensor->name) == STACKED)
            return fail_unequal(tensor, model, advice_on_misfit(first, record, tensor, model), err);
    }
    return true;
}

bool dc_batch_accepts(const dc_record *first, const dc_record *record, const dc_limits *limits, dc_error *err)
{
    for (size_t i = 0; i < record->tensors.count; i++)
        if (!accepts_tensor(first, record, &record->tensors.at[i], limits, err))
            return false;
    for (size_t i = 0; i < first->tensors.count; i++)
        if (!dc_record_tensor(record, first->tensors.at[i].name, NULL))
            return dc_fail(err, DC_INVALID, "it lacks %.100s, which its batch has; %s",
                           first->tensors.at[i].name, advice_on_absence(first, first->tensors.at[i].name));
    return true;
}

static void stack_metadata(dc_record *batch, const dc_record *const *members, size_t count,
                           const dc_metadata *attribute, dc_buffer *text)
{
    bool listed = dc_is_listed(attribute->name, "key source position");

    dc_buffer_clear(text);
    for (size_t i = 0; i < count; i++) {
        const char *value = dc_record_get(members[i], attribute->name, NULL);
        listed |= !value || strcmp(value, attribute->value) != 0;
        dc_buffer_putc(text, i ? ',' : '[');
        dc_json_put_string(text, value ? value : "");
    }
    dc_buffer_putc(text, ']');
    dc_record_set(batch, attribute->name, NULL, listed ? dc_buffer_text(text) : attribute->value);
    batch->failed |= text->failed;
}

static void join_as_json(dc_record *batch, const dc_record *const *members, size_t count, const char *name,
                         dc_buffer *text)
{
    dc_buffer_clear(text);
    for (size_t i = 0; i < count; i++) {
        const dc_tensor *tensor = dc_record_tensor(members[i], name, NULL);
        dc_buffer_putc(text, i ? ',' : '[');
        if (joining_of(members[i], name) == TEXT)
            dc_json_put_text(text, tensor->data, tensor->bytes);
        else
            dc_buffer_append(text, tensor->data, tensor->bytes);
    }
    dc_buffer_putc(text, ']');
    dc_record_add_bytes(batch, name, "json", text->data, text->size);
    batch->failed |= text->failed;
}

static void join_in_place(dc_record *batch, const dc_record *const *members, size_t count,
                          const dc_tensor *model, bool as_bytes)
{
    dc_shape shape = {.rank = as_bytes ? 1 : model->rank + 1, .sides = {as_bytes ? 0 : (int64_t)count}};
    struct iovec *parts = dc_arena_take(&batch->arena, count * sizeof *parts);
    int64_t *lengths =
        as_bytes ? dc_record_add(batch, model->name, "lengths", DC_I64, DC_SHAPE((int64_t)count), NULL)
                 : NULL;

    if (!parts || (as_bytes && !lengths)) {
        batch->failed = true;
        return;
    }
    memcpy(shape.sides + 1, model->sides, (size_t)(shape.rank - 1) * sizeof *shape.sides);
    bool lends = true;
    for (size_t i = 0; i < count; i++) {
        const dc_tensor *tensor = dc_record_tensor(members[i], model->name, NULL);
        lends &= dc_arena_can_lend(&members[i]->arena, tensor->data);
        parts[i] = (struct iovec){tensor->data, tensor->bytes};
        if (as_bytes)
            shape.sides[0] += lengths[i] = (int64_t)tensor->bytes;
    }
    dc_tensor *joined = dc_record_declare(batch, model->name, NULL, model->type, &shape);
    if (joined) {
        joined->parts = parts;
        joined->part_count = count;
        joined->lends_parts = lends;
    }
}

bool dc_batch_stack(dc_record *batch, const dc_record *const *members, size_t count,
                    const dc_padding *padding, dc_error *err)
{
    dc_buffer text = {0};

    for (size_t m = 0; m < count; m++)
        for (size_t i = 0; i < members[m]->metadata.count; i++)
            if (!dc_record_get(batch, members[m]->metadata.at[i].name, NULL))
                stack_metadata(batch, members, count, &members[m]->metadata.at[i], &text);
    /* Stacking comes last, so that in a batch of batches the members' FIELD:lengths replace the totals. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < members[0]->tensors.count; i++) {
            const dc_tensor *model = &members[0]->tensors.at[i];
            joining how = joining_of(members[0], model->name);
            if ((how == STACKED) != pass)
                continue;
            if (how == TEXT || how == JSON)
                join_as_json(batch, members, count, model->name, &text);
            else if (how == STACKED && padding->wanted && dc_shapes_differ(members, count, model))
                dc_stack_padded(batch, members, count, model, padding);
            else
                join_in_place(batch, members, count, model, how == BYTES);
        }
    }
    if (padding->wanted)
        dc_add_member_shapes(batch, members, count);
    dc_buffer_free(&text);
    return !batch->failed || dc_fail_memory(err);
}
