/* imgcodec transform. A record's pictures are replaced within it, so its other fields pass untouched. */
#include <stdlib.h>
#include <string.h>

#include "extract/each_picture.h"
#include "field/mask.h"
#include "record/read.h"
#include "run/records.h"
#include "tool/imgcodec.h"

typedef struct {
    dc_pixel_options options;
    dc_geometry *geometries; /* one for each member of a batch, which each draws by its own key */
    size_t members;
    dc_slots slots;
} change;

/* What the options leave open stays as the field has it. */
static dc_pixel_options options_for(const dc_pixel_options *given, const dc_pictures *p)
{
    dc_pixel_options o = *given;

    if (p->is_mask) {
        dc_options_for_mask(given, &o);
        o.has_color = o.has_type = o.has_layout = false;
    }
    o.is_video = p->time_axes > 0;
    if (!o.has_color || o.color == DC_COLOR_KEEP)
        o.color = p->bgr && p->format.channels == 3 ? DC_COLOR_BGR : DC_COLOR_KEEP;
    if (!o.has_type)
        o.type = p->format.type == DC_F64 ? DC_F32 : p->format.type;
    if (!o.has_layout)
        o.layout = p->slots.layout;
    if (o.layout == DC_CTHW && !p->time_axes)
        o.layout = DC_CHW;
    return o;
}

typedef DC_VECTOR(dc_framing) framings; /* one for each member of a batch */

static dc_framing *framing_of(dc_item *item, const dc_pictures *p, size_t member, framings *all,
                              dc_error *err)
{
    const dc_imgcodec_options *options = item->task->run->tool->options;

    if (member < all->count)
        return &all->at[member];
    const char *key = p->count ? dc_item_picture_key(item, p, member * p->each_member, err) : "";
    uint64_t epoch =
        options->epoch >= 0 ? (uint64_t)options->epoch : dc_record_member_epoch(&item->record, member);
    if (!key || !(DC_PUSH(all, (dc_framing){.rng = dc_rng_start(item->task->run->seed, epoch, key)}) ||
                  dc_fail_memory(err)))
        return NULL;
    return &all->at[member];
}

static bool plan_change(dc_item *item, const dc_pixel_options *given, const dc_pictures *p, framings *all,
                        change *c, size_t *bytes, dc_error *err)
{
    c->options = options_for(given, p);
    c->members = p->count ? p->count / p->each_member : 1;
    if (!(c->geometries = dc_arena_take(&item->record.arena, c->members * sizeof *c->geometries)))
        return dc_fail_memory(err);
    for (size_t m = 0; m < c->members; m++) {
        dc_framing *framing = framing_of(item, p, m, all, err);
        if (!framing || !dc_geometry_choose(&c->geometries[m], &c->options, &p->format, (dc_ratio){0},
                                            framing, dc_task_limits(item->task), err))
            return p->is_mask && dc_context(err, "%s", p->field);
    }
    dc_task_note_pixels(item->task, given, DC_MET_PICTURE);
    *bytes = dc_add(*bytes, dc_mul(p->count, dc_geometry_bytes(c->geometries, c->options.type)));
    bool rescales = dc_dtype_class(c->options.type) != 'f' || c->options.scale != 0 ||
                    c->options.mean.count || c->options.mean_file.name;
    return dc_limit_record(dc_task_limits(item->task), *bytes, err) &&
           (!rescales || dc_pictures_check_range(p, err));
}

/* The box and the flip of each member of a batch. */
static void add_choices(dc_record *record, const dc_pictures *p, const change *c)
{
    dc_shape shape = p->leading;
    shape.rank -= p->time_axes;
    int64_t *flips = c->options.flip ? dc_record_add(record, p->field, "flip", DC_I64, &shape, NULL) : NULL;
    shape.sides[shape.rank++] = 4;
    int64_t *boxes = c->options.crop ? dc_record_add(record, p->field, "crop", DC_I64, &shape, NULL) : NULL;

    for (size_t m = 0; p->count && m < c->members; m++) {
        const dc_box *box = &c->geometries[m].crop;
        if (flips)
            flips[m] = c->geometries[m].flip;
        if (boxes)
            memcpy(boxes + 4 * m, (int64_t[]){box->x, box->y, box->width, box->height}, 4 * sizeof *boxes);
    }
}

static bool replace_field(dc_record *record, const dc_pictures *p, change *c, dc_error *err)
{
    const char *old_layout = dc_record_get(record, p->field, "layout");
    bool stays_bare = p->bare && !c->options.has_layout && c->geometries->channels == 1;

    if (p->leading.rank + 3 > DC_MAX_RANK)
        return dc_fail(err, DC_LIMIT, "%.100s has too many axes", p->field);
    if (!dc_add_pixels(record, p->field, &p->leading, &c->options, c->geometries, NULL, &c->slots, err))
        return false;
    dc_name_pixels(record, p->field, p->time_axes, c->options.layout);
    if (stays_bare)
        dc_record_tensor(record, p->field, NULL)->rank--;
    if (stays_bare || (old_layout && !p->bare && c->options.layout == p->slots.layout))
        dc_record_set(record, p->field, "layout", old_layout ? old_layout : "hw");
    if (p->bgr && c->options.color != DC_COLOR_BGR)
        dc_record_set(record, p->field, "color",
                      dc_color_names[c->options.color == DC_COLOR_GRAY ? DC_COLOR_GRAY : DC_COLOR_RGB]);
    if (p->leading.rank > p->time_axes)
        add_choices(record, p, c);
    return true;
}

static bool transform_picture(dc_job *job, const dc_picture_job *p, dc_scratch *scratch, dc_error *err)
{
    const change *c = p->context;
    dc_picture picture = dc_picture_at(p->pictures, p->number);
    (void)job;
    dc_view view = {c->options, c->geometries[p->number / p->pictures->each_member]};
    return dc_view_convert(&view, &scratch->converters, &picture, dc_slot(&c->slots, p->number), err);
}

static bool transform_record(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    const dc_imgcodec_options *options = context;
    dc_pictures *fields;
    change *changes = NULL;
    size_t count, more = 0;
    bool ok =
        dc_item_pictures(item, options->input_layout, &fields, &count, err) &&
        ((changes = dc_arena_take(&item->record.arena, count * sizeof *changes)) || dc_fail_memory(err));

    framings all = {0};
    for (int masks = 0; masks < 2; masks++)
        for (size_t i = 0; ok && i < count; i++)
            if (fields[i].is_mask == masks)
                ok = plan_change(item, &options->pixels, &fields[i], &all, &changes[i], &more, err);
    free(all.at);
    if (!ok) {
        dc_reject_record(job, item, bytes, err);
        return true;
    }
    ok = dc_task_reserve(job, item->task, more, err);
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
    return dc_task_emit(job, item, bytes + more, ok, err);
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
