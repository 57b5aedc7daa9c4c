#include "field/scratch.h"

#include <stdlib.h>

void dc_scratch_free(dc_scratch *s)
{
    for (dc_scratch *next; s; s = next) {
        dc_buffer *buffers[] = {&s->stored, &s->inflated, &s->handled, &s->pixels,
                                &s->floats, &s->text,     &s->encoded, NULL};
        for (size_t i = 0; buffers[i]; i++)
            dc_buffer_free(buffers[i]);
        dc_image_reader_free(&s->reader);
        dc_converters_free(&s->converters);
        dc_converters_free(&s->chroma_converters);
        dc_unpacker_free(&s->unpacker);
        dc_resampler_free(&s->resampler);
        dc_encoder_free(&s->encoder);
        next = s->next_idle;
        free(s);
    }
}

bool dc_scratch_raster(dc_scratch *s, const dc_view *view, const dc_picture *picture, dc_raster *raster,
                       dc_error *err)
{
    const dc_geometry *g = &view->geometry;

    if (!dc_buffer_scratch(&s->pixels, dc_geometry_bytes(g, view->options.type)))
        return dc_fail_memory(err);
    *raster = (dc_raster){s->pixels.data, g->output.width, g->output.height, g->channels,
                          .bytes = (int)dc_dtype_size(view->options.type)};
    return dc_view_convert(view, &s->converters, picture, (dc_target){s->pixels.data, 0}, err);
}
