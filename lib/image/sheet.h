/* A contact sheet: small pictures in a grid, each over its label. */
#pragma once

#include "base/arena.h"
#include "base/limits.h"
#include "image/encode.h"

typedef struct {
    dc_raster raster; /* RGB */
    const char *key;  /* UTF-8, without control characters */
    const char *time; /* a frame's, or which of several fields it is; else NULL */
} dc_thumbnail;

/* Zeroed to begin with, but for the first two. */
typedef struct {
    int columns; /* 0 to choose */
    const dc_limits *limits;
    DC_VECTOR(dc_thumbnail) cells;
    int cell_width, cell_height;
    dc_arena arena;
} dc_sheet;

/* What transparent pictures are blended onto. */
#define DC_SHEET_BACKING 236

/* Copies the thumbnail. Fails once the sheet would be over the limit on a picture. */
bool dc_sheet_add(dc_sheet *sheet, const dc_thumbnail *thumbnail, dc_error *err);
/* The page lasts as long as the sheet. */
bool dc_sheet_draw(dc_sheet *sheet, dc_raster *page, dc_error *err);
void dc_sheet_free(dc_sheet *sheet);
