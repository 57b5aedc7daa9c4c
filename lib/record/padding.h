/* Stacking tensors of unequal shapes, for --pad-batch. The members have the same tensors, types and numbers
 * of axes. */
#pragma once

#include "record/record.h"

typedef struct {
    bool wanted;
    bool has_mask_fill; /* else each mask's own metadata says */
    int mask_fill;
} dc_padding;

/* The size that each member would have, once `another` had joined. */
size_t dc_padded_bytes(const dc_record *const *members, size_t count, const dc_record *another);

/* `model` is the first member's tensor. */
bool dc_shapes_differ(const dc_record *const *members, size_t count, const dc_tensor *model);
void dc_stack_padded(dc_record *batch, const dc_record *const *members, size_t count, const dc_tensor *model,
                     const dc_padding *padding);
/* FIELD:shape, for each picture, video, audio and array. */
void dc_add_member_shapes(dc_record *batch, const dc_record *const *members, size_t count);
