#include "pixel/tone.h"

#include <stdlib.h>
#include <zimg.h>

#include "base/library.h"
#include "base/size.h"
#include "pixel/kernels.h"

#define FUNCTIONS(X)                                                                                         \
    X(zimg_filter_graph_build)                                                                               \
    X(zimg_filter_graph_free)                                                                                \
    X(zimg_filter_graph_get_tmp_size)                                                                        \
    X(zimg_filter_graph_process)                                                                             \
    X(zimg_get_last_error)                                                                                   \
    X(zimg_graph_builder_params_default)                                                                     \
    X(zimg_image_format_default)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} zimg;

/* Pixels at a time, so that one pair of graphs, whose tables are slow to make, serves any size. */
#define SPAN 256
#define WHITE_NITS 203 /* BT.2408's diffuse white, which is 1 in linear light */

struct dc_tone_mapper {
    _Alignas(64) float coded[3][SPAN];
    _Alignas(64) float linear[3][SPAN];
    dc_transfer transfer;
    int primaries;
    zimg_filter_graph *to_linear, *to_sdr;
    void *scratch;
};

static zimg_filter_graph *build(int from_transfer, int from_primaries, int to_transfer)
{
    zimg_image_format from, to;
    zimg_graph_builder_params parameters;

    zimg.zimg_image_format_default(&from, ZIMG_API_VERSION);
    zimg.zimg_graph_builder_params_default(&parameters, ZIMG_API_VERSION);
    from.width = SPAN;
    from.height = 1;
    from.pixel_type = ZIMG_PIXEL_FLOAT;
    from.color_family = ZIMG_COLOR_RGB;
    from.matrix_coefficients = ZIMG_MATRIX_RGB;
    to = from;
    from.transfer_characteristics = (zimg_transfer_characteristics_e)from_transfer;
    from.color_primaries = (zimg_color_primaries_e)from_primaries;
    to.transfer_characteristics = (zimg_transfer_characteristics_e)to_transfer;
    to.color_primaries = ZIMG_PRIMARIES_BT709;
    parameters.nominal_peak_luminance = WHITE_NITS;
    parameters.allow_approximate_gamma = 1; /* tables, in place of a power for every sample */
    return zimg.zimg_filter_graph_build(&from, &to, &parameters);
}

void dc_tone_mapper_free(dc_tone_mapper *m)
{
    if (!m)
        return;
    zimg.zimg_filter_graph_free(m->to_linear);
    zimg.zimg_filter_graph_free(m->to_sdr);
    free(m->scratch);
    free(m);
}

static bool build_graphs(dc_tone_mapper *m, dc_error *err)
{
    bool tagged = m->primaries != ZIMG_PRIMARIES_UNSPECIFIED && m->primaries != 0;
    size_t first = 0, second = 0;
    char cause[128];

    m->to_linear = build(m->transfer == DC_PQ ? ZIMG_TRANSFER_ST2084 : ZIMG_TRANSFER_ARIB_B67,
                         tagged ? m->primaries : ZIMG_PRIMARIES_BT2020, ZIMG_TRANSFER_LINEAR);
    m->to_sdr = m->to_linear ? build(ZIMG_TRANSFER_LINEAR, ZIMG_PRIMARIES_BT709, ZIMG_TRANSFER_BT709) : NULL;
    if (!m->to_sdr) {
        zimg.zimg_get_last_error(cause, sizeof cause);
        return dc_fail(err, DC_UNSUPPORTED,
                       "its HDR cannot be tone-mapped (%s); --no-tonemap reads it as coded", cause);
    }
    zimg.zimg_filter_graph_get_tmp_size(m->to_linear, &first);
    zimg.zimg_filter_graph_get_tmp_size(m->to_sdr, &second);
    m->scratch = aligned_alloc(64, dc_round_up(DC_MAX(first, second) + 1, 64));
    return m->scratch || dc_fail_memory(err);
}

bool dc_tone_mapper_prepare(dc_tone_mapper **mapper, const dc_format *format, dc_error *err)
{
    static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libzimg.so.2", names, &zimg, NULL, false};
    dc_tone_mapper *m = *mapper;

    if (m && m->scratch && m->transfer == format->transfer && m->primaries == format->primaries)
        return true;
    if (!dc_library_load(&library, err))
        return false;
    dc_tone_mapper_free(m);
    if (!(m = *mapper = aligned_alloc(64, sizeof *m)))
        return dc_fail_memory(err);
    *m = (dc_tone_mapper){.transfer = format->transfer, .primaries = format->primaries};
    return build_graphs(m, err);
}

static void process(const dc_tone_mapper *m, const zimg_filter_graph *graph, float *const from[3],
                    float *const to[3])
{
    zimg_image_buffer_const in = {.version = ZIMG_API_VERSION};
    zimg_image_buffer out = {.version = ZIMG_API_VERSION};

    for (int c = 0; c < 3; c++) {
        in.plane[c].data = from[c];
        out.plane[c].data = to[c];
        in.plane[c].stride = out.plane[c].stride = SPAN * sizeof(float);
        in.plane[c].mask = out.plane[c].mask = ZIMG_BUFFER_MAX;
    }
    zimg.zimg_filter_graph_process(graph, &in, &out, m->scratch, NULL, NULL, NULL, NULL);
}

static void map_span(dc_tone_mapper *m, float *const coded[3])
{
    float *linear[] = {m->linear[0], m->linear[1], m->linear[2]};
    process(m, m->to_linear, coded, linear);
    dc_best_kernels()->squeeze_light(linear, SPAN);
    process(m, m->to_sdr, linear, coded);
}

void dc_map_tones(dc_tone_mapper *m, float *const rgb[3], float top, int n)
{
    for (int start = 0; start < n; start += SPAN) {
        int count = DC_MIN(SPAN, n - start);
        float *span[] = {rgb[0] + start, rgb[1] + start, rgb[2] + start};
        bool aligned = ((uintptr_t)span[0] | (uintptr_t)span[1] | (uintptr_t)span[2]) % 64 == 0;

        if (count == SPAN && top == 1 && aligned) { /* zimg can work where it lies */
            map_span(m, span);
            continue;
        }
        for (int c = 0; c < 3; c++)
            for (int i = 0; i < count; i++)
                m->coded[c][i] = span[c][i] * (1 / top);
        map_span(m, (float *[]){m->coded[0], m->coded[1], m->coded[2]});
        for (int c = 0; c < 3; c++)
            for (int i = 0; i < count; i++)
                span[c][i] = m->coded[c][i] * top;
    }
}
