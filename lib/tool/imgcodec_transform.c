/* imgcodec transform. A record's pictures are replaced within it, so its other fields pass untouched. */
#include <stdlib.h>
#include <string.h>

#include "extract/each_picture.h"
#include "field/mask.h"
#include "record/read.h"
#include "run/records.h"
#include "tool/imgcodec.h"

/* Each member of a batch has its own list of views, drawn by its own key. All is in the record's memory. */
typedef struct {
    dc_view *views;
    size_t views_each;
    const dc_slots *slots;
} change;

/* What one record's fields share. */
typedef struct {
    dc_item *item;
    const dc_imgcodec_options *options;
    dc_views views;                 /* as the options give them */
    DC_VECTOR(dc_framing) framings; /* one for each member of a batch */
    size_t bytes;                   /* of the new pixels */
} planning;

/* What the options leave open stays as the field has it. An affine map that it has is kept true. */
static void adapt_options(dc_pixel_options *o, const dc_pictures *p, bool has_affine)
{
    if (p->is_mask) {
        dc_options_for_mask(o, o);
        o->has_color = o->has_type = o->has_layout = false;
    }
    o->is_video = p->time_axes > 0;
    o->affine |= has_affine;
    if (!o->has_color || o->color == DC_COLOR_KEEP)
        o->color = p->bgr && p->format.channels == 3 ? DC_COLOR_BGR : DC_COLOR_KEEP;
    if (!o->has_type)
        o->type = p->format.type == DC_F64 ? DC_F32 : p->format.type;
    if (!o->has_layout)
        o->layout = p->slots.layout;
    if (o->layout == DC_CTHW && !p->time_axes)
        o->layout = DC_CHW;
    o->is_bare = p->bare && !o->has_layout && dc_color_channels(o->color) <= 1;
}

static dc_framing *framing_of(planning *all, const dc_pictures *p, size_t picture, dc_error *err)
{
    dc_record *record = &all->item->record;
    size_t member = dc_batch_member(p, picture);

    if (member < all->framings.count)
        return &all->framings.at[member];
    const char *key = p->count ? dc_item_picture_key(all->item, p, picture, err) : "";
    if (!key)
        return NULL;
    uint64_t epoch = all->options->epoch >= 0 ? (uint64_t)all->options->epoch
                                              : dc_record_member_number(record, "epoch", member);
    dc_framing framing = {.rng = dc_rng_for_number(dc_rng_start(all->item->task->run->seed, epoch, key),
                                                   "copy", dc_record_member_number(record, "copy", member))};
    if (!dc_views_share_framing(&framing, &all->options->pixels, 1, &record->arena, err))
        return NULL;
    if (DC_PUSH(&all->framings, framing))
        return &all->framings.at[member];
    dc_error_memory(err);
    return NULL;
}

static bool needs_unit_range(const dc_pixel_options *o)
{
    bool normalises = o->scale != 0 || o->mean.count || o->mean_file.name;
    return normalises || dc_dtype_class(o->type) != 'f' || (dc_pixel_options_augment(o) && !o->is_mask);
}

/* The record's own maps, one for each member, or NULL. */
static const uint8_t *affines_of(const dc_record *record, const dc_pictures *p, size_t members)
{
    const dc_tensor *tensor = dc_record_tensor(record, p->field, "affine");
    return tensor && tensor->type == DC_F64 && tensor->bytes == members * sizeof(dc_affine) ? tensor->data
                                                                                            : NULL;
}

static bool plan_change(planning *all, const dc_pictures *p, change *c, dc_error *err)
{
    dc_task *task = all->item->task;
    size_t members = p->count ? p->count / p->each_member : 1, count = c->views_each = all->views.count;
    size_t memory = dc_mul(members, count * sizeof *c->views);
    const uint8_t *affines = affines_of(&all->item->record, p, members);
    bool checks_range = false;

    if (memory > DC_MAX(dc_task_limits(task)->record, DC_GIB))
        return dc_fail(err, DC_LIMIT, "%.100s has too many pictures to plan at once, %zu", p->field, members);
    if (!(c->views = dc_arena_take(&all->item->record.arena, memory)))
        return dc_fail_memory(err);
    for (size_t m = 0; m < members; m++) {
        dc_views own = {memcpy(c->views + m * count, all->views.at, count * sizeof *c->views),
                        .count = count};
        dc_framing *framing = framing_of(all, p, m * p->each_member, err);
        for (size_t i = 0; i < count; i++) {
            adapt_options(&own.at[i].options, p, affines != NULL);
            checks_range |= needs_unit_range(&own.at[i].options);
        }
        if (!framing || !dc_views_plan(&own, &p->format, (dc_ratio){0}, framing, dc_task_limits(task), err))
            return p->is_mask && dc_context(err, "%s", p->field);
        for (size_t i = 0; affines && i < count; i++) {
            dc_affine before;
            memcpy(&before, affines + m * sizeof before, sizeof before);
            own.at[i].affine = dc_affine_then(before, own.at[i].affine);
        }
        all->bytes = dc_add(all->bytes, dc_mul(p->count / members, dc_views_bytes(&own)));
    }
    dc_task_note_pixels(task, &all->options->pixels,
                        p->is_mask ? DC_MET_PICTURE | DC_MET_MASK : DC_MET_PICTURE);
    return dc_limit_record(dc_task_limits(task), all->bytes, err) &&
           (!checks_range || dc_pictures_check_range(p, err));
}

static bool plan_changes(planning *all, const dc_pictures *fields, change *changes, size_t count,
                         dc_error *err)
{
    bool ok = dc_views_set(&all->views, &all->options->pixels, 1, err);

    for (int masks = 0; masks < 2; masks++)
        for (size_t i = 0; ok && i < count; i++)
            if (fields[i].is_mask == masks)
                ok = plan_change(all, &fields[i], &changes[i], err);
    free(all->views.at);
    free(all->framings.at);
    return ok;
}

static void keep_names(dc_record *record, const dc_pictures *p, const dc_view *view, const char *old_layout)
{
    const dc_pixel_options *o = &view->options;
    const char *field = dc_view_field(view, record, p->field);
    bool keeps_layout = o->is_bare || (!p->bare && o->layout == p->slots.layout);

    if (field && old_layout && keeps_layout)
        dc_record_set(record, field, "layout", old_layout);
    if (field && p->bgr && o->color != DC_COLOR_BGR)
        dc_record_set(record, field, "color",
                      dc_color_names[o->color == DC_COLOR_GRAY ? DC_COLOR_GRAY : DC_COLOR_RGB]);
}

static bool replace_field(dc_record *record, const dc_pictures *p, change *c, dc_error *err)
{
    const char *old_layout = dc_record_get(record, p->field, "layout");
    dc_views first = {c->views, .count = c->views_each};
    dc_field_axes axes = {p->leading, {.rank = p->time_axes}, c->views_each};

    axes.batch.rank -= p->time_axes;
    memcpy(axes.time.sides, p->leading.sides + axes.batch.rank,
           (size_t)p->time_axes * sizeof *axes.time.sides);
    if (!(c->slots = dc_views_add_batch(&first, record, p->field, &axes, NULL, err)))
        return false;
    for (size_t i = 0; i < first.count; i++)
        keep_names(record, p, &first.at[i], old_layout);
    dc_views_take_attributes(&first, record, p->field, axes.batch.rank);
    return true;
}

static bool transform_picture(dc_job *job, const dc_picture_job *p, dc_scratch *scratch, dc_error *err)
{
    const change *c = p->context;
    size_t each = p->pictures->each_member, first = p->number / each * c->views_each;
    dc_picture picture = dc_picture_at(p->pictures, p->number);

    (void)job;
    return dc_views_convert(&(dc_views){c->views + first, .count = c->views_each}, &scratch->converters,
                            &picture, (dc_destination){c->slots + first, .number = p->number % each}, err);
}

static bool transform_record(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    const dc_imgcodec_options *options = context;
    dc_pictures *fields;
    change *changes = NULL;
    size_t count;
    bool ok =
        dc_item_pictures(item, options->input_layout, &fields, &count, err) &&
        ((changes = dc_arena_take(&item->record.arena, count * sizeof *changes)) || dc_fail_memory(err));

    planning all = {item, .options = options};
    if (!ok || !plan_changes(&all, fields, changes, count, err)) {
        dc_reject_record(job, item, bytes, err);
        return true;
    }
    ok = dc_task_reserve(job, item->task, all.bytes, err);
    if (item->task->run->tool->is_random) {
        dc_record_set_unsigned(&item->record, "seed", NULL, item->task->run->seed);
        if (options->epoch >= 0 || !dc_record_get(&item->record, "epoch", NULL))
            dc_record_set_unsigned(&item->record, "epoch", NULL, (uint64_t)DC_MAX(options->epoch, 0));
    }
    for (size_t i = 0; ok && i < count; i++) {
        dc_picture_job model = {.work = transform_picture,
                                .on_failure = DC_ITEM_FAILURE,
                                .pictures = &fields[i],
                                .context = &changes[i]};
        ok = replace_field(&item->record, &fields[i], &changes[i], err) &&
             dc_spawn_pictures(job, item, model, err);
    }
    return dc_task_emit(job, item, bytes + all.bytes, ok, err);
}

static bool transform_stream(dc_job *job, dc_task *task, const void *options, dc_error *err)
{
    return dc_read_records(job, task, SIZE_MAX, transform_record, options, err);
}

dc_tally dc_imgcodec_transform(const dc_run_options *run, const dc_imgcodec_options *options,
                               const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_record_files,
                    .is_random = dc_pixel_options_are_random(&options->pixels),
                    .work = transform_stream,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
