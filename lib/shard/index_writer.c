#include "shard/index_writer.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/json.h"

static bool put_places(void *file, const void *bytes, size_t size, dc_error *err)
{
    return dc_update_put(file, bytes, size, err);
}

static bool begin(dc_index_writer *w, dc_error *err)
{
    if (w->places.put)
        return true;
    w->places = (dc_places_writer){put_places, .context = &w->file};
    dc_put_places_name(&w->places_path, dc_span_of(w->path));
    return dc_buffer_check(&w->places_path, err) &&
           dc_update_open(&w->file, dc_buffer_text(&w->places_path), err);
}

bool dc_index_writer_add(dc_index_writer *w, const char *url, const dc_shard_places *places, dc_error *err)
{
    if (!begin(w, err) || !dc_places_write_shard(&w->places, places, err))
        return dc_context(err, "%s", dc_buffer_text(&w->places_path));
    w->is_subset |= places->is_subset;
    dc_buffer_printf(&w->rows, "%s\n    {", w->rows.size ? "," : "");
    dc_json_put_name(&w->rows, "url", url);
    dc_buffer_printf(&w->rows, ",\"nsamples\":%" PRId64 ",\"filesize\":%" PRId64 "}", places->samples,
                     places->bytes);
    return dc_buffer_check(&w->rows, err);
}

/* A subset has no wids_version, so wids refuses it. It would take each shard's first samples instead. */
bool dc_index_writer_finish(dc_index_writer *w, dc_part part, const char *const *classes, size_t class_count,
                            dc_error *err)
{
    dc_buffer text = {0};

    if (!begin(w, err) || !dc_places_write_end(&w->places, err) || !dc_update_commit(&w->file, w->path, err))
        return dc_context(err, "%s", dc_buffer_text(&w->places_path));
    dc_buffer_puts(&text, w->is_subset ? "{\n  \"__kind__\":\"" DC_SUBSET_KIND "\",\n"
                                       : "{\n  \"__kind__\":\"" DC_WIDS_KIND "\",\n  \"wids_version\":1,\n");
    if (part.count > 1)
        dc_buffer_printf(&text, "  \"part\":\"%" PRId64 "/%" PRId64 "\",\n", part.index, part.count);
    for (size_t i = 0; i < class_count; i++) {
        dc_buffer_puts(&text, i ? ",\n    " : "  \"classes\":[\n    ");
        dc_json_put_string(&text, classes[i]);
    }
    dc_buffer_printf(&text, "%s  \"shardlist\":[%s\n  ]\n}\n", class_count ? "\n  ],\n" : "",
                     dc_buffer_text(&w->rows));
    bool ok = dc_update_file(w->path, &text, err);
    dc_buffer_free(&text);
    return ok || dc_context(err, "%s", w->path);
}

/* Places go with an index that was removed and not written again. */
void dc_index_writer_close(dc_index_writer *w)
{
    if (w->places.put && access(w->path, F_OK) != 0)
        unlink(dc_buffer_text(&w->places_path));
    dc_update_close(&w->file);
    dc_buffer_free(&w->places.directory);
    dc_buffer_free(&w->places_path);
    dc_buffer_free(&w->rows);
}
