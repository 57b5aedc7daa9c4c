/* The operations, and the canvas that they work on. decant-augment(7) describes each. */
#pragma once

#include "augment/kernels.h"
#include "pixel/geometry.h"

/* A picture at the output's size, with a plane for each channel. Zeroed to begin with. */
typedef struct {
    int width, height;
    int colours, channels; /* gray or RGB; and any alpha */
    size_t sample_bytes;   /* 1, but in a mask */
    size_t count;          /* of pixels */
    uint8_t *planes[4];
    int filter;         /* of warps: nearest, bilinear or bicubic */
    uint8_t fill[4][4]; /* for each channel, a sample of what lies outside */
    /* Changes of levels gather here, and are made in one pass when the pixels are next needed. */
    uint8_t tables[3][256];
    bool has_tables;
    const dc_augment_kernels *kernels;
    dc_buffer pixels, spare;
} dc_canvas;

enum {
    DC_OP_BRIGHTNESS,
    DC_OP_CONTRAST,
    DC_OP_SATURATION,
    DC_OP_HUE,
    DC_OP_SHARPNESS,
    DC_OP_GRAY,
    DC_OP_INVERT,
    DC_OP_AUTOCONTRAST,
    DC_OP_EQUALIZE,
    DC_OP_POSTERIZE,
    DC_OP_SOLARIZE,
    DC_OP_SOLARIZE_ADD,
    DC_OP_BLUR,
    DC_OP_ROTATE,
    DC_OP_SHEAR_X,
    DC_OP_SHEAR_Y,
    DC_OP_TRANSLATE_X,
    DC_OP_TRANSLATE_Y,
    DC_OP_VFLIP,
    DC_OP_COUNT,
};

/* An operation has one of the three functions. */
typedef struct {
    const char *name;
    double least, most; /* of its value; both 0 if it has none */
    bool is_whole;
    int (*level)(int level, double value);
    bool (*run)(dc_canvas *canvas, double value);       /* false if memory ran out */
    dc_affine (*source_of)(dc_size size, double value); /* from a point of the result */
} dc_op;

extern const dc_op dc_ops[DC_OP_COUNT];

static inline bool dc_op_has_value(const dc_op *op)
{
    return op->most > op->least;
}

/* Each is false if memory ran out. */
bool dc_canvas_apply(dc_canvas *canvas, const dc_op *op, double value);
bool dc_blur(dc_canvas *canvas, double sigma);
bool dc_warp(dc_canvas *canvas, dc_affine source_of);

/* Makes the changes that are waiting in the tables. */
void dc_canvas_settle(dc_canvas *canvas);
