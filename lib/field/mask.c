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
    o->has_background = o->fast = false;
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
    int bits = reader->info->bits;

    if (bits >= 8 || reader->format.type != DC_U8 || reader->format.model != DC_GRAY)
        return;
    for (size_t i = 0; i < bytes; i++)
        values[i] >>= 8 - bits;
}
