/* Sample formats, channels and rates, through libswresample. */
#ifndef DC_AV_MIXER_H
#define DC_AV_MIXER_H

#include "av/ffmpeg.h"
#include "av/sound.h"

typedef struct {
    int channels; /* of the output; 0 until the first frame sets it to its own */
    struct SwrContext *context;
    int format;
    AVChannelLayout layout;
} dc_mixer;

/* Appends the frame's samples as rows of floats. */
bool dc_mix(dc_mixer *mixer, const AVFrame *frame, dc_buffer *out, dc_error *err);
void dc_mixer_free(dc_mixer *mixer);

/* Resamples `in_count` rows on their own, and leaves what that gives in resampler->out. The first row of each
 * is at the same time. */
bool dc_resample(dc_resampler *resampler, int in_rate, int out_rate, int channels, const float *in,
                 int in_count, dc_error *err);
/* The rows at each end of an input whose output is spoilt by there being no more. */
int dc_resampling_margin(int in_rate, int out_rate);

#endif
