#include "report/columns.h"

#include "base/size.h"
#include "base/text.h"

static const char *const names[DC_FRAME_COLUMNS] = {"file",     "index", "pts",  "seconds", "duration",
                                                    "keyframe", "dts",   "type", "bytes",   "offset"};

bool dc_frame_columns_have(const dc_frame_columns *columns, dc_frame_column column)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->at[i] == column)
            return true;
    return false;
}

static bool fail_unknown(dc_span name, dc_error *err)
{
    dc_buffer known = {0};

    for (size_t i = 0; i < DC_COUNT(names); i++)
        dc_buffer_printf(&known, "%s%s", i ? "," : "", names[i]);
    dc_error_set(err, DC_INVALID, "there is no column '%.*s'; expected some of %s",
                 (int)DC_MIN(name.length, 40), name.text, dc_buffer_text(&known));
    dc_buffer_free(&known);
    return false;
}

bool dc_frame_columns_parse(dc_frame_columns *columns, const char *text, dc_error *err)
{
    columns->count = 0;
    for (dc_span rest = dc_span_of(text), name; dc_span_split(&rest, ',', &name);) {
        dc_frame_column column = 0;
        name = dc_span_trim(name);
        while (column < DC_FRAME_COLUMNS && !dc_span_is_like(name, dc_span_of(names[column])))
            column++;
        if (column == DC_FRAME_COLUMNS)
            return fail_unknown(name, err);
        if (dc_frame_columns_have(columns, column))
            return dc_fail(err, DC_INVALID, "%s is named twice", names[column]);
        columns->at[columns->count++] = column;
    }
    return true;
}

dc_frame_columns dc_usual_frame_columns(bool with_file)
{
    dc_frame_columns columns = {0};

    for (dc_frame_column c = with_file ? DC_COLUMN_FILE : DC_COLUMN_INDEX; c <= DC_COLUMN_KEYFRAME; c++)
        columns.at[columns.count++] = c;
    return columns;
}

void dc_put_frame_heading(dc_buffer *out, const dc_frame_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        dc_buffer_printf(out, "%s%c", names[columns->at[i]], i + 1 < columns->count ? '\t' : '\n');
}

static void put_if_known(dc_buffer *out, int64_t value, bool is_known)
{
    if (is_known)
        dc_buffer_put_int(out, value);
}

static void put_cell(dc_buffer *out, dc_frame_column column, dc_span file, const dc_frame_row *row,
                     dc_ratio unit)
{
    switch (column) {
    case DC_COLUMN_FILE:
        dc_buffer_append(out, file.text, file.length);
        break;
    case DC_COLUMN_INDEX:
        dc_buffer_put_int(out, row->index);
        break;
    case DC_COLUMN_PTS:
        dc_buffer_put_int(out, row->pts);
        break;
    case DC_COLUMN_SECONDS:
        dc_put_seconds(out, row->start, unit);
        break;
    case DC_COLUMN_DURATION:
        dc_put_seconds(out, row->end - row->start, unit);
        break;
    case DC_COLUMN_KEYFRAME:
        dc_buffer_putc(out, row->key ? '1' : '0');
        break;
    case DC_COLUMN_DTS:
        put_if_known(out, row->place.dts, row->place.dts != DC_NO_TIMESTAMP);
        break;
    case DC_COLUMN_TYPE:
        dc_buffer_append(out, &row->type, row->type != 0);
        break;
    case DC_COLUMN_BYTES:
        dc_buffer_put_int(out, row->place.bytes);
        break;
    default:
        put_if_known(out, row->place.offset, row->place.offset >= 0);
    }
}

void dc_put_frame_row(dc_buffer *out, const dc_frame_columns *columns, dc_span file, const dc_frame_row *row,
                      dc_ratio unit)
{
    for (size_t i = 0; i < columns->count; i++) {
        put_cell(out, columns->at[i], file, row, unit);
        dc_buffer_putc(out, i + 1 < columns->count ? '\t' : '\n');
    }
}
