/* torchvision's RandomErasing, on the output's own values. */
#pragma once

#include "pixel/convert.h"

dc_box dc_erase_choose(double chance, dc_size size, dc_rng rng); /* all zeros for none */
void dc_erase(const dc_pixel_options *options, const dc_geometry *geometry, dc_box box, dc_rng noise,
              dc_target target);
