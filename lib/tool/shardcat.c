#include "tool/shardcat.h"

#include <string.h>

#include "run/sample_source.h"

static bool check_spec(const dc_pixel_options *pixels, int spec, bool alone, dc_error *err)
{
    for (size_t i = 0; spec >= 0 && i < dc_view_count(pixels); i++) {
        dc_pixel_options options = *dc_view_options(pixels, i);
        if (!dc_options_for_spec(&options, spec, alone, err))
            return dc_context(err, "with %s", dc_image_spec_names[spec]);
    }
    return true;
}

static bool asks_for_decoding(const dc_sample_options *o)
{
    size_t given = o->as.count + o->handlers.count + (o->only != NULL) + (o->image_spec >= 0) +
                   (o->sampling.sampler >= 0);

    return given || dc_pixel_options_are_given(&o->pixels) || o->audio.wanted ||
           dc_audio_has_options(&o->audio);
}

bool dc_shardcat_options_finish(dc_shardcat_options *options, const dc_run_options *run, dc_error *err)
{
    dc_sample_options *o = &options->sample;
    dc_sampling sampling = o->sampling;

    if (o->raw && asks_for_decoding(o))
        return dc_fail(err, DC_INVALID,
                       "--raw decodes nothing, so it takes no --only, --as, --handler or --image, and no "
                       "options for pixels, clips or audio");
    if (!dc_pixel_options_finish(&o->pixels, err))
        return false;
    if ((options->mixing.buffer || options->mixing.interleave) && !run->order.shuffle)
        return dc_fail(err, DC_INVALID, "%s applies to --shuffle",
                       options->mixing.buffer ? "--buffer" : "--interleave");
    if (sampling.sampler < 0 && dc_sampling_has_options(&sampling))
        return dc_fail(err, DC_INVALID, "the options for sampling clips need --sampler");
    for (size_t i = 0; i < o->as.count; i++)
        if (!check_spec(&o->pixels, o->as.at[i].decoder.spec, false, err))
            return false;
    if (!check_spec(&o->pixels, o->image_spec, true, err))
        return false;
    return sampling.sampler < 0 || dc_sampling_check(&sampling, err);
}

dc_tally dc_shardcat(const dc_run_options *run, const dc_shardcat_options *options,
                     const dc_reporter *reporter)
{
    const dc_sample_options *o = &options->sample;
    dc_sample_source samples = dc_sample_source_of(o->select, options->mixing);
    dc_tool tool = {&dc_shard_files, &samples.source, dc_decode_sample, o,
                    .is_random = dc_pixel_options_are_random(&o->pixels) ||
                                 dc_sampling_is_random(&o->sampling) || o->audio.random_start};

    samples.as = &o->as;
    /* If memory runs out here, only warnings are lost. */
    samples.unmatched.handlers = &o->handlers;
    dc_unmatched_add_fields(&samples.unmatched, "select", o->select);
    dc_unmatched_add_fields(&samples.unmatched, "only", o->only);
    dc_unmatched_add_rules(&samples.unmatched, "as", &o->as);
    dc_unmatched_add_rules(&samples.unmatched, "handler", &o->handlers);
    dc_unmatched_add_rules(&samples.unmatched, "rename", &o->renamings);
    dc_tally tally = dc_run_tool(run, &tool, reporter);
    dc_sample_source_free(&samples);
    return tally;
}
