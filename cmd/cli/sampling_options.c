/* The options for sampling clips. */
#include "base/parse.h"
#include "cli/groups.h"
#include "select/sampler.h"

static bool parse_bound(dc_span text, dc_ratio *bound)
{
    *bound = (dc_ratio){0};
    return !dc_span_trim(text).length || dc_parse_ratio(text, bound);
}

static bool parse_range(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_window *range = member;
    dc_span end = dc_span_of(text), start;
    return (dc_span_split(&end, ':', &start) && end.text && parse_bound(start, &range->start) &&
            parse_bound(end, &range->end)) ||
           cli_expected(err, "A:B in frames or seconds, such as 10:-10, 1.5:60 or 30:");
}

#define AT(member) offsetof(dc_sampling, member)

const cli_option cli_sampling_options[] = {
    {"sampler", "NAME", cli_choice, AT(sampler), .choices = dc_sampler_names, .help = "how frames are chosen",
     .needs = DC_MET_VIDEO},
    {"frames", "T", cli_count, AT(frames), .code = 1,
     .help = "frames in a clip (default 8); with --fps, the most", .needs = DC_MET_VIDEO},
    {"clips", "N", cli_count, AT(clips), .code = 1, .help = "clips from each video (default 1)",
     .needs = DC_MET_VIDEO},
    {"snap", "TIME", cli_time, AT(snap), .help = "move frames, or clips' starts, to a keyframe this near",
     .needs = DC_MET_VIDEO},
    {0},
};

const cli_option cli_spread_options[] = {
    {"rule", "NAME", cli_choice, AT(rule), .choices = dc_rule_names, .fallback = "round",
     .help = "uniform's spacing", .needs = DC_MET_VIDEO},
    {"fps", "R", cli_rate, AT(fps), .help = "uniform takes R frames for each second", .needs = DC_MET_VIDEO},
    {"min-frames", "N", cli_count, AT(min_frames), .code = 1, .help = "but at least N",
     .needs = DC_MET_VIDEO},
    {"frame-multiple", "M", cli_count, AT(frame_multiple), .code = 1, .help = "and a multiple of M",
     .needs = DC_MET_VIDEO},
    {"total-pixels", "N", cli_pixels, AT(total_pixels), .help = "lower --max-pixels to N*M/T",
     .needs = DC_MET_VIDEO},
    {"jitter", NULL, cli_flag, AT(jitter), .help = "segments takes a random frame, not the middle one",
     .needs = DC_MET_VIDEO},
    {0},
};

const cli_option cli_start_options[] = {
    {"stride", "N", cli_count, AT(stride), .code = 1, .help = "frames between a clip's frames (default 1)",
     .needs = DC_MET_VIDEO},
    {"interval", "TIME", cli_duration, AT(interval), .help = "time between them (default: a frame's)",
     .needs = DC_MET_VIDEO},
    {"every", "TIME", cli_duration, AT(every), .help = "time between the starts of regular-times",
     .needs = DC_MET_VIDEO},
    {"range", "A:B", parse_range, AT(range), .help = "where clips may start, in frames or seconds",
     .needs = DC_MET_VIDEO},
    {"policy", "NAME", cli_choice, AT(policy), .choices = dc_policy_names, .fallback = "repeat_last",
     .help = "for a clip that runs past the end", .needs = DC_MET_VIDEO},
    {0},
};
