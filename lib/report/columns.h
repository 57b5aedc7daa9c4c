/* vpts's table of frames. */
#pragma once

#include "base/parse.h"
#include "select/timeline.h"

typedef enum {
    DC_COLUMN_FILE,
    DC_COLUMN_INDEX,
    DC_COLUMN_PTS,
    DC_COLUMN_SECONDS,
    DC_COLUMN_DURATION,
    DC_COLUMN_KEYFRAME,
    DC_COLUMN_DTS,
    DC_COLUMN_TYPE,
    DC_COLUMN_BYTES,
    DC_COLUMN_OFFSET,
    DC_FRAME_COLUMNS
} dc_frame_column;

typedef struct {
    dc_frame_column at[DC_FRAME_COLUMNS];
    size_t count;
} dc_frame_columns;

/* From their names, with commas. */
bool dc_frame_columns_parse(dc_frame_columns *columns, const char *text, dc_error *err);
dc_frame_columns dc_usual_frame_columns(bool with_file);
bool dc_frame_columns_have(const dc_frame_columns *columns, dc_frame_column column);

/* A frame of video or of audio. */
typedef struct {
    int64_t index, pts;
    int64_t start, end; /* in some unit */
    dc_packet_place place;
    bool key;
    char type; /* 0 if it is unknown */
} dc_frame_row;

void dc_put_frame_heading(dc_buffer *out, const dc_frame_columns *columns);
/* `file` is a cell already. */
void dc_put_frame_row(dc_buffer *out, const dc_frame_columns *columns, dc_span file, const dc_frame_row *row,
                      dc_ratio unit);
