/* Changes to a picture's planes that come before the pixel pipeline. Those that take `memory` leave the
 * picture pointing into it, and are false if that has run out. */
#pragma once

#include "base/buffer.h"
#include "pixel/picture.h"

/* Gives YUV a row of chroma for each row. With `by_field` it is interlaced 4:2:0, whose rows of chroma belong
 * to the two fields in turn. */
bool dc_expand_chroma_rows(dc_picture *picture, bool by_field, dc_buffer *memory);
bool dc_expand_chroma_columns(dc_picture *picture, dc_buffer *memory);
/* Keeps the even rows or the odd, and interpolates the others. */
bool dc_keep_field(dc_picture *picture, int parity, dc_buffer *memory);
/* The box must start on a sample of chroma. */
void dc_crop_picture(dc_picture *picture, dc_box box);
