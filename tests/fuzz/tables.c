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

static void require_audio_rows(const dc_table *table)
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

static void read_as_manifest(const char *path)
{
    dc_manifest manifest;
    dc_arena arena = {0};
    dc_input input;
    dc_error err = {0};

    if (!dc_manifest_open(&manifest, (dc_locator){.name = path}, &fuzz_limits, &err))
        require_refusal(&err);
    require_audio_rows(&manifest.table);
    for (size_t r = 0; r < manifest.table.rows.count; r++) {
        REQUIRE(dc_manifest_input(&manifest, r, &arena, &input));
        require_usable(&input);
    }
    dc_manifest_close(&manifest);
    dc_arena_free(&arena);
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
    REQUIRE(dc_table_read(&table, (dc_locator){.name = path_of(file.data, file.size).text}, "path",
                          &fuzz_limits, &err));
    REQUIRE(table.rows.count == 2 && strcmp(dc_table_cell(&table.rows.at[0], "note")->text, text) == 0);
    dc_table_free(&table);
    dc_buffer_free(&file);
}

void fuzz_table(const uint8_t *data, size_t size)
{
    dc_short_text path = path_of(data, size);
    char *text = fuzz_text(data, size);
    dc_buffer file = {0};
    dc_table table;
    dc_error err = {0};

    read_as_manifest(path.text);
    dc_buffer_append(&file, data, size);
    if (dc_table_split(&table, &file, ",;\t "[size % 4], &fuzz_limits, &err)) {
        require_audio_rows(&table);
        dc_table_free(&table);
    } else {
        require_refusal(&err);
    }
    dc_buffer_free(&file);
    if (dc_utf8_valid(text, strlen(text)))
        require_quoting_works(text, ",;\t"[size % 3]);
    free(text);
}
