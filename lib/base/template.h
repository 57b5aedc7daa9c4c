/* Text with fields in braces: {name}, or {name:04} for a number of that width. {{ and }} are braces. */
#pragma once

#include "base/buffer.h"
#include "base/parse.h"

typedef struct {
    dc_span name;
    int width; /* 0 if none is given */
} dc_template_field;

typedef bool dc_template_filler(void *context, dc_template_field field, dc_buffer *out, dc_error *err);

/* Appends the text, with what `fill` puts for each field. */
bool dc_template_put(dc_buffer *out, const char *text, dc_template_filler *fill, void *context,
                     dc_error *err);
