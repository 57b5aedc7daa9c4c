#include "field/mask.h"

#include <string.h>

void dc_options_for_mask(const dc_pixel_options *given, dc_pixel_options *o)
{
    memmove(o, given, sizeof *o);
    dc_keep_values(o);
    memset(o->background, 0, sizeof o->background);
    o->has_background = o->fast = o->srgb = false;
    o->color = DC_COLOR_KEEP;
    o->filter = DC_NEAREST;
    o->layout = DC_HWC;
    o->type = DC_U8;
    o->erase_chance = 0;
    o->is_mask = true;
}
