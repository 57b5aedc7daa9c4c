#include "field/mask.h"

#include <string.h>

void dc_keep_values(dc_pixel_options *o)
{
    o->mean = o->std = (dc_per_channel){0};
    o->mean_file = (dc_locator){0};
    o->mean_picture = NULL;
    o->scale = 0;
}

void dc_options_for_mask(const dc_pixel_options *given, dc_pixel_options *o)
{
    memcpy(o, given, sizeof *o);
    dc_keep_values(o);
    memset(o->background, 0, sizeof o->background);
    o->has_background = o->fast = o->srgb = false;
    o->color = DC_COLOR_KEEP;
    o->filter = DC_NEAREST;
    o->layout = DC_HWC;
    o->type = DC_U8;
    o->is_mask = true;
}

bool dc_image_reader_as_mask(dc_image_reader *reader, dc_error *err)
{
    for (size_t i = 0; i < reader->views.count; i++)
        reader->views.at[i].options.type = reader->format.type;
    if (reader->format.channels != 1)
        return dc_fail(err, DC_INVALID, "a mask has one channel, and this has %d", reader->format.channels);
    return true;
}

void dc_restore_mask(const dc_image_reader *reader, uint8_t *values, size_t bytes)
{
    int spare = 8 * (int)dc_dtype_size(reader->format.type) - reader->info->bits;

    if (spare <= 0 || reader->format.model != DC_GRAY)
        return;
    if (reader->format.type == DC_U8)
        for (size_t i = 0; i < bytes; i++)
            values[i] >>= spare;
    if (reader->format.type == DC_U16)
        for (size_t i = 0; i < bytes / 2; i++)
            ((uint16_t *)values)[i] >>= spare;
}
