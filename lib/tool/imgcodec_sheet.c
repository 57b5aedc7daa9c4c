/* imgcodec sheet. Jobs make thumbnails, as records, and the sheet is drawn once all have come in. */
#include "image/sheet.h"

#include <inttypes.h>

#include <string.h>

#include "base/text.h"
#include "extract/each_picture.h"
#include "record/read.h"
#include "run/records.h"
#include "tool/imgcodec.h"

typedef struct {
    dc_sink sink;
    dc_sheet sheet;
    const dc_encoding *encoding;
    dc_naming naming; /* of its first cell, in the sheet's memory */
} sheet_sink;

/* What a field's thumbnails need. Floats that do not run from 0 to 1, such as normalised ones, are stretched
 * to. */
typedef struct {
    int cell;
    double least, most;
    const char *field; /* if the record has others, such as views */
    const double *seconds;
    const int64_t *index;
} styling;

/* A picture far smaller than its cell shows its pixels. */
static dc_pixel_options thumbnail_options(int cell, const dc_format *format)
{
    return (dc_pixel_options){
        .has_background = true,
        .background = {DC_SHEET_BACKING, DC_SHEET_BACKING, DC_SHEET_BACKING},
        .long_side = cell,
        .filter = format && DC_MAX(format->width, format->height) <= cell / 4 ? DC_NEAREST : DC_BICUBIC,
        .fast = true};
}

static dc_item *new_thumbnail(dc_job *job, dc_task *task, const char *key, dc_size size, void **pixels,
                              dc_error *err)
{
    dc_item *item = dc_task_reserve(job, task, 3 * (size_t)size.width * (size_t)size.height, err)
                        ? dc_task_item(task, DC_ITEM_RECORD, err)
                        : NULL;
    if (!item)
        return NULL;
    dc_put_visible(&item->bytes, key, strlen(key));
    dc_record_set(&item->record, "key", NULL, dc_buffer_text(&item->bytes));
    if ((*pixels =
             dc_record_add(&item->record, "image", NULL, DC_U8, DC_SHAPE(size.height, size.width, 3), NULL)))
        return item;
    dc_task_discard(task, item);
    dc_error_memory(err);
    return NULL;
}

static bool emit_thumbnail(dc_job *job, dc_task *task, dc_scratch *scratch, int cell, dc_error *err)
{
    dc_image_reader *reader = &scratch->reader;
    dc_view *view = reader->views.at;
    dc_picture picture;
    void *pixels;
    dc_item *item = new_thumbnail(job, task, task->input->key, view->geometry.output, &pixels, err);

    if (!item)
        return false;
    view->options = thumbnail_options(cell, &reader->format);
    bool made = dc_image_reader_decode(reader, &scratch->converters, &picture, err) &&
                dc_view_convert(view, &scratch->converters, &picture, (dc_target){pixels, 0}, err);
    if (!dc_task_emit(job, item, SIZE_MAX, made, err))
        return false;
    dc_task_report_salvage(job, task, task->input, DC_ITEM_WARNING, &reader->damage);
    return true;
}

static bool thumbnail_of_file(dc_job *job, dc_task *task, dc_source *source, int cell, dc_error *err)
{
    dc_pixel_options options = thumbnail_options(cell, NULL);
    dc_scratch *scratch = dc_task_borrow_scratch(job, task, err);

    if (!scratch)
        return false;
    scratch->reader.salvage = task->run->options->salvage;
    bool ok = dc_image_reader_open(&scratch->reader, source, task->input->source.name, &options,
                                   &(dc_framing){0}, dc_task_limits(task), err) &&
              emit_thumbnail(job, task, scratch, cell, err);
    dc_task_return_scratch(job, task, scratch);
    return ok;
}

static bool stretch(dc_picture *picture, const styling *style, dc_buffer *memory, dc_error *err)
{
    dc_picture from = *picture;
    size_t width = (size_t)from.format.width, count = width * (size_t)from.format.height,
           step = (size_t)from.format.step;
    float *values = dc_buffer_scratch(memory, count * (size_t)from.format.channels * sizeof *values);

    if (!values)
        return dc_fail_memory(err);
    picture->format.type = DC_F32;
    picture->format.step = 1;
    for (int c = 0; c < from.format.channels; c++, values += count) {
        picture->data[c] = (uint8_t *)values;
        picture->stride[c] = (ptrdiff_t)(width * sizeof *values);
        for (size_t i = 0; i < count; i++)
            values[i] = (float)((dc_dtype_value(from.format.type, from.data[c], i * step) - style->least) /
                                (style->most - style->least));
    }
    return true;
}

static void label_picture(dc_item *item, const styling *style, size_t number)
{
    dc_buffer *text = &item->bytes;

    dc_buffer_clear(text);
    if (style->field)
        dc_put_visible(text, style->field, strlen(style->field));
    if (style->seconds)
        dc_buffer_printf(text, "%s%s", style->field ? "   " : "", dc_clock_text(style->seconds[number]).text);
    if (style->seconds && style->index)
        dc_buffer_printf(text, "   #%" PRId64, style->index[number]);
    dc_record_set(&item->record, "time", NULL, dc_buffer_text(text));
}

static bool thumbnail_of_picture(dc_job *job, const dc_picture_job *p, dc_scratch *scratch, dc_error *err)
{
    const styling *style = p->context;
    dc_picture picture = dc_picture_at(p->pictures, p->number);
    dc_pixel_options options = thumbnail_options(style->cell, &picture.format);
    dc_raster raster;
    void *pixels;

    if ((style->most > style->least && !stretch(&picture, style, &scratch->floats, err)) ||
        !dc_picture_to_raster(scratch, &picture, &options, dc_task_limits(p->task), &raster, err))
        return false;
    dc_item *item =
        new_thumbnail(job, p->task, p->naming.key, (dc_size){raster.width, raster.height}, &pixels, err);
    if (!item)
        return false;
    item->naming = p->naming;
    memcpy(pixels, raster.pixels, scratch->pixels.size);
    if (style->seconds || style->field)
        label_picture(item, style, p->number);
    return dc_task_emit(job, item, SIZE_MAX, true, err);
}

/* An attribute that has a value of this type for each picture. */
static const void *per_picture(const dc_record *record, const dc_pictures *p, const char *attribute,
                               dc_dtype type)
{
    const dc_tensor *tensor = dc_record_tensor(record, p->field, attribute);
    return tensor && tensor->type == type && tensor->bytes == p->count * dc_dtype_size(type) ? tensor->data
                                                                                             : NULL;
}

static bool spawn_field(dc_job *job, dc_item *item, const dc_pictures *p, bool is_alone, int cell,
                        dc_error *err)
{
    styling *style = dc_arena_take(&item->record.arena, sizeof *style);
    if (!style)
        return dc_fail_memory(err);
    *style = (styling){.cell = cell,
                       .field = is_alone ? NULL : p->field,
                       .seconds = per_picture(&item->record, p, "pts_seconds", DC_F64),
                       .index = per_picture(&item->record, p, "index", DC_I64)};
    if (!dc_pictures_check_range(p, err))
        dc_pictures_range(p, &style->least, &style->most);
    return dc_spawn_pictures(
        job, item,
        (dc_picture_job){
            .work = thumbnail_of_picture, .on_failure = DC_ITEM_FLAW, .pictures = p, .context = style},
        err);
}

static bool thumbnails_of_record(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    const dc_imgcodec_options *options = context;
    dc_pictures *fields;
    size_t count;
    bool ok = true;

    if (!dc_item_pictures(item, options->input_layout, &fields, &count, err)) {
        dc_reject_record(job, item, bytes, err);
        return true;
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = spawn_field(job, item, &fields[i], count == 1, options->cell, err);
    item->kind = DC_ITEM_SPENT;
    return dc_task_emit(job, item, bytes, ok, err);
}

static bool make_thumbnails(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_imgcodec_options *options = context;
    dc_source source;
    uint8_t start[16];
    size_t got;
    bool ok = dc_task_open(job, task, &source, err) &&
              dc_source_peek(&source, 0, start, sizeof start, &got, err) &&
              (dc_starts_records(start, got)
                   ? dc_read_records_from(job, task, &source, SIZE_MAX, thumbnails_of_record, options, err)
                   : thumbnail_of_file(job, task, &source, options->cell, err));
    dc_source_close(&source);
    return ok;
}

static dc_sink_status write_sheet(dc_sink *sink, dc_run *run, dc_error *err)
{
    sheet_sink *s = (sheet_sink *)sink;
    dc_item file = {.kind = DC_ITEM_BYTES, .naming = s->naming};
    dc_encoder encoder = {0};
    dc_raster page;

    if (!s->sheet.cells.count && run->options->skip_existing)
        return DC_SKIPPED;
    if (!s->sheet.cells.count) {
        run->cut_short = true;
        dc_error_set(err, DC_INVALID, "there is nothing to put in it");
        return run->tally.bad_inputs ? DC_TAKEN : DC_BROKEN;
    }
    bool ok =
        dc_sheet_draw(&s->sheet, &page, err) && dc_encode(&encoder, s->encoding, &page, &file.bytes, err);
    dc_sink_status status = ok ? dc_writer_put(&run->writer, &file, err) : DC_BROKEN;
    dc_encoder_free(&encoder);
    dc_buffer_free(&file.bytes);
    if (status == DC_REFUSED) {
        dc_error_prefix(err, "%.200s", s->naming.key);
        run->writer.name = run->options->output;
    }
    dc_sheet empty = {.columns = s->sheet.columns, .limits = s->sheet.limits};
    dc_sheet_free(&s->sheet);
    s->sheet = empty;
    return status;
}

static bool take_naming(sheet_sink *s, const dc_naming *naming, dc_error *err)
{
    s->naming = *naming;
    s->naming.key = dc_arena_text(&s->sheet.arena, naming->key, strlen(naming->key));
    if (naming->label)
        s->naming.label = dc_arena_text(&s->sheet.arena, naming->label, strlen(naming->label));
    return s->naming.key || dc_fail_memory(err);
}

/* With a pattern, each key has a sheet. */
static dc_sink_status add_cell(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    sheet_sink *s = (sheet_sink *)sink;
    const dc_tensor *image = &item->record.tensors.at[0];
    dc_thumbnail thumbnail = {{image->data, (int)image->sides[1], (int)image->sides[0], 3, .bytes = 1},
                              dc_record_get(&item->record, "key", NULL),
                              dc_record_get(&item->record, "time", NULL)};

    if (s->sheet.cells.count && run->writer.pattern.varies && strcmp(s->naming.key, item->naming.key) != 0)
        dc_run_settle(run, write_sheet(sink, run, err), err);
    bool ok = (s->sheet.cells.count || take_naming(s, &item->naming, err)) &&
              dc_sheet_add(&s->sheet, &thumbnail, err);
    dc_item_return(&run->stock, item);
    return ok ? DC_TAKEN : DC_BROKEN;
}

dc_tally dc_imgcodec_sheet(const dc_run_options *run, const dc_imgcodec_options *options,
                           const dc_reporter *reporter)
{
    sheet_sink all = {{add_cell, .flush = write_sheet},
                      {.columns = options->columns, .limits = &run->limits},
                      .encoding = &options->encoding};
    dc_tool tool = {&dc_picture_files, .work = make_thumbnails, .options = options, .sink = &all.sink,
                    .contents = DC_HOLDS_PICTURES};
    dc_tally tally = dc_run_tool(run, &tool, reporter);

    dc_sheet_free(&all.sheet);
    return tally;
}
