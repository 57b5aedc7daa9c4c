#include "image/sheet.h"

#include <cairo/cairo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"

#define FUNCTIONS(X)                                                                                         \
    X(cairo_create)                                                                                          \
    X(cairo_destroy)                                                                                         \
    X(cairo_image_surface_create)                                                                            \
    X(cairo_image_surface_get_data)                                                                          \
    X(cairo_image_surface_get_stride)                                                                        \
    X(cairo_move_to)                                                                                         \
    X(cairo_select_font_face)                                                                                \
    X(cairo_set_font_size)                                                                                   \
    X(cairo_show_text)                                                                                       \
    X(cairo_status)                                                                                          \
    X(cairo_status_to_string)                                                                                \
    X(cairo_surface_destroy)                                                                                 \
    X(cairo_surface_flush)                                                                                   \
    X(cairo_surface_mark_dirty)                                                                              \
    X(cairo_text_extents)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} cairo;

#define GAP 12
#define LEAST_CELL_WIDTH 96 /* for its label's sake */
#define LONGEST_LABEL 400   /* bytes; more would never fit */
#define DARK_INK 30
#define LIGHT_INK 105

typedef struct {
    int columns, cell_width, font_size, line_height, lines;
    int width, height;
} layout;

typedef struct {
    layout at;
    uint8_t *pixels;
    cairo_surface_t *surface; /* one line of one label */
    cairo_t *pen;
} page_state;

/* About 3:2 overall, and with the last row as full as can be. */
static int64_t choose_columns(int64_t count, int cell_width, int cell_height)
{
    double ideal = sqrt(1.5 * (double)count * cell_height / cell_width), least = INFINITY;
    int64_t best = count;

    for (int64_t columns = DC_MAX((int64_t)(ideal / 2), 1);
         columns <= DC_MIN(count, (int64_t)(2 * ideal) + 1); columns++) {
        double empty = (double)((columns - count % columns) % columns) / (double)columns;
        double badness =
            fabs(log((double)columns / ideal)) + 2 * empty + ((double)columns < ideal ? 0.25 : 0);
        if (badness < least) {
            least = badness;
            best = columns;
        }
    }
    return best;
}

/* Frames are labelled by time, and by key as well unless all are of one video. */
static int count_lines(const dc_sheet *sheet)
{
    bool timed = false, mixed = false;
    for (size_t i = 0; i < sheet->cells.count; i++) {
        timed |= sheet->cells.at[i].time != NULL;
        mixed |= strcmp(sheet->cells.at[i].key, sheet->cells.at[0].key) != 0;
    }
    return timed && mixed ? 2 : 1;
}

static bool lay_out(const dc_sheet *sheet, layout *at, dc_error *err)
{
    int64_t count = (int64_t)sheet->cells.count;

    at->cell_width = DC_MAX(sheet->cell_width, LEAST_CELL_WIDTH);
    at->font_size = DC_CLAMP(DC_MAX(sheet->cell_width, sheet->cell_height) / 20 + 2, 11, 28);
    at->line_height = at->font_size * 3 / 2;
    at->lines = count_lines(sheet);
    int tall = sheet->cell_height + at->lines * at->line_height + GAP, wide = at->cell_width + GAP;
    int64_t columns = sheet->columns ? DC_MIN(sheet->columns, count) : choose_columns(count, wide, tall);
    columns = DC_MAX(columns, 1);
    int64_t rows = (count + columns - 1) / columns, width = columns * wide + GAP, height = rows * tall + GAP;
    if (!dc_limit_picture(sheet->limits, width, height, err))
        return false;
    at->columns = (int)columns;
    at->width = (int)width;
    at->height = (int)height;
    return true;
}

bool dc_sheet_add(dc_sheet *sheet, const dc_thumbnail *thumbnail, dc_error *err)
{
    dc_thumbnail cell = *thumbnail;
    size_t bytes = 3 * (size_t)cell.raster.width * (size_t)cell.raster.height;

    sheet->cell_width = DC_MAX(sheet->cell_width, cell.raster.width);
    sheet->cell_height = DC_MAX(sheet->cell_height, cell.raster.height);
    if (dc_mul((size_t)sheet->cell_width * (size_t)sheet->cell_height, sheet->cells.count + 1) >
        sheet->limits->pixels)
        return dc_fail(err, DC_LIMIT,
                       "more than %zu pictures make a sheet over the limit of %zu pixels; take fewer, or a "
                       "smaller --cell",
                       sheet->cells.count, sheet->limits->pixels);
    uint8_t *pixels = dc_arena_take(&sheet->arena, bytes);
    cell.key = dc_arena_text(&sheet->arena, cell.key, strlen(cell.key));
    if (!pixels || !cell.key)
        return dc_fail_memory(err);
    cell.raster.pixels = memcpy(pixels, cell.raster.pixels, bytes);
    if (cell.time && !(cell.time = dc_arena_text(&sheet->arena, cell.time, strlen(cell.time))))
        return dc_fail_memory(err);
    return DC_PUSH(&sheet->cells, cell) || dc_fail_memory(err);
}

/* A key that is too long loses its start, since its end tells most. Returns its width. */
static double fit_label(const page_state *p, const char *text, char label[LONGEST_LABEL + 4])
{
    size_t length = strlen(text);
    cairo_text_extents_t extents;

    for (size_t dropped = length - DC_MIN(length, LONGEST_LABEL);; dropped++) {
        if ((text[dropped] & 0xc0) == 0x80)
            continue;
        stpcpy(stpcpy(label, dropped ? "\xe2\x80\xa6" : ""), text + dropped);
        cairo.cairo_text_extents(p->pen, label, &extents);
        if (extents.x_advance <= p->at.cell_width || dropped == length)
            return extents.x_advance;
    }
}

static uint8_t *pixel_at(const page_state *p, int x, int y)
{
    return p->pixels + 3 * ((size_t)y * (size_t)p->at.width + (size_t)x);
}

static void draw_label(const page_state *p, int left, int top, const char *text, int ink)
{
    char label[LONGEST_LABEL + 4];
    uint8_t *cover = cairo.cairo_image_surface_get_data(p->surface);
    size_t stride = (size_t)cairo.cairo_image_surface_get_stride(p->surface);
    double width = fit_label(p, text, label);

    memset(cover, 0, stride * (size_t)p->at.line_height);
    cairo.cairo_surface_mark_dirty(p->surface);
    cairo.cairo_move_to(p->pen, floor((p->at.cell_width - width) / 2), floor(p->at.font_size * 1.2));
    cairo.cairo_show_text(p->pen, label);
    cairo.cairo_surface_flush(p->surface);
    for (int y = 0; y < p->at.line_height; y++, cover += stride)
        for (int x = 0; x < p->at.cell_width; x++)
            memset(pixel_at(p, left + x, top + y), 255 - cover[x] * (255 - ink) / 255, 3);
}

/* A picture that does not fill its cell stands in the middle of a pale one, so that the grid stays even. */
static void draw_cell(const page_state *p, const dc_sheet *sheet, int number)
{
    const dc_thumbnail *cell = &sheet->cells.at[number];
    const layout *at = &p->at;
    int left = GAP + number % at->columns * (at->cell_width + GAP);
    int top = GAP + number / at->columns * (sheet->cell_height + at->lines * at->line_height + GAP);
    int x = left + (at->cell_width - cell->raster.width) / 2,
        y = top + (sheet->cell_height - cell->raster.height) / 2;
    size_t stride = 3 * (size_t)cell->raster.width;

    for (int row = 0; row < sheet->cell_height; row++)
        memset(pixel_at(p, left, top + row), DC_SHEET_BACKING, 3 * (size_t)at->cell_width);
    for (int row = 0; row < cell->raster.height; row++)
        memcpy(pixel_at(p, x, y + row), cell->raster.pixels + (size_t)row * stride, stride);
    top += sheet->cell_height;
    draw_label(p, left, top, cell->time ? cell->time : cell->key, DARK_INK);
    if (cell->time && at->lines > 1)
        draw_label(p, left, top + at->line_height, cell->key, LIGHT_INK);
}

bool dc_sheet_draw(dc_sheet *sheet, dc_raster *page, dc_error *err)
{
    static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libcairo.so.2", names, &cairo, NULL, false};
    page_state p;

    if (!lay_out(sheet, &p.at, err) || !dc_library_load(&library, err))
        return false;
    size_t bytes = 3 * (size_t)p.at.width * (size_t)p.at.height;
    if (!(p.pixels = dc_arena_take(&sheet->arena, bytes)))
        return dc_fail_memory(err);
    memset(p.pixels, 255, bytes);
    p.surface = cairo.cairo_image_surface_create(CAIRO_FORMAT_A8, p.at.cell_width, p.at.line_height);
    p.pen = cairo.cairo_create(p.surface);
    cairo.cairo_select_font_face(p.pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo.cairo_set_font_size(p.pen, p.at.font_size);
    for (size_t i = 0; !cairo.cairo_status(p.pen) && i < sheet->cells.count; i++)
        draw_cell(&p, sheet, (int)i);
    cairo_status_t status = cairo.cairo_status(p.pen);
    cairo.cairo_destroy(p.pen);
    cairo.cairo_surface_destroy(p.surface);
    *page = (dc_raster){p.pixels, p.at.width, p.at.height, 3, .bytes = 1};
    if (status)
        return dc_fail(err, DC_SYSTEM, "its labels cannot be drawn: %s",
                       cairo.cairo_status_to_string(status));
    return true;
}

void dc_sheet_free(dc_sheet *sheet)
{
    free(sheet->cells.at);
    dc_arena_free(&sheet->arena);
}
