/* Tables and manifests. */
#include "fuzz.h"

#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "input/manifest.h"

static dc_short_text path_of(const void *data, size_t size)
{
    dc_short_text path;
    snprintf(path.text, sizeof path.text, "/dev/fd/%d", fuzz_file(data, size));
    return path;
}

static void require_sane_rows(const dc_table *table)
{
    for (size_t r = 0; r < table->rows.count; r++) {
        const dc_table_row *row = &table->rows.at[r];
        REQUIRE(row->line > (r ? row[-1].line : 0) && (row->count || row->problem));
        for (size_t c = 0; c < row->count; c++)
            REQUIRE(dc_utf8_valid(row->cells[c].text, strlen(row->cells[c].text)));
    }
}

static void require_usable(const dc_input *input)
{
    const char *meta = input->row->meta;
    dc_error err;

    REQUIRE(*input->name && *input->source.name && *input->key);
    REQUIRE(input->problem ? *input->problem : dc_window_check(&input->row->segment, &err));
    REQUIRE(!meta || dc_json_check(meta, strlen(meta), &(dc_json_rules){SIZE_MAX, true, NULL}, &err));
}

static void read_as_manifest(const char *path, const dc_columns *columns)
{
    dc_input_options options = {.manifest.name = path, .columns = *columns};
    dc_inputs inputs = {.options = &options, .kind = &dc_media_files};
    dc_manifest manifest;
    dc_input input;
    dc_error err = {0};
    bool opened = dc_manifest_open(&manifest, &inputs, &fuzz_limits, &err);

    if (!opened)
        require_refusal(&err);
    require_sane_rows(&manifest.table);
    for (size_t r = 0; opened && r < manifest.table.rows.count; r++) {
        REQUIRE(dc_manifest_input(&manifest, r, &input));
        require_usable(&input);
    }
    dc_manifest_close(&manifest);
    dc_inputs_free(&inputs);
}

/* Any text, quoted as a spreadsheet would, comes back from its cell, and the next row is not lost. */
static void require_quoting_works(const char *text, char separator)
{
    dc_buffer file = {0};
    dc_table table;
    dc_error err;

    dc_buffer_printf(&file, "path%cnote\na%c\"", separator, separator);
    for (const char *at = text; *at; at++)
        dc_buffer_fill(&file, *at, *at == '"' ? 2 : 1);
    dc_buffer_printf(&file, "\"\r\nb%cc\n", separator);
    REQUIRE(dc_table_parse(&table, dc_span_of(dc_buffer_text(&file)), &(dc_table_request){.headings = "path"},
                           &fuzz_limits, &err));
    REQUIRE(table.rows.count == 2 &&
            strcmp(dc_table_find(&table.rows.at[0], dc_span_of("note"))->text, text) == 0);
    dc_table_free(&table);
    dc_buffer_free(&file);
}

void fuzz_table(const uint8_t *data, size_t size)
{
    dc_short_text path = path_of(data, size);
    char *text = fuzz_text(data, size);
    dc_classes classes = {0};
    dc_error err = {0};

    read_as_manifest(path.text, &(dc_columns){0});
    read_as_manifest(path.text,
                     &(dc_columns){{[DC_PATH] = "v/{1}_{2:06}", [DC_START] = "2", [DC_BOX] = "3"}});
    if (!dc_classes_read(&classes, (dc_locator){.name = path.text}, &fuzz_limits, &err))
        require_refusal(&err);
    dc_classes_free(&classes);
    if (dc_utf8_valid(text, strlen(text))) /* among tabs, a line like a row is one */
        require_quoting_works(text, ",;\t"[size % (strchr(text, '\t') ? 2 : 3)]);
    free(text);
}
