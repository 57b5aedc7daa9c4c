#include "job/clipsample.h"
#include "av/video.h"
#include "base/parse.h"
#include "cli/values.h"
#include "field/pixels.h"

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

#define AT(member) offsetof(dc_clipsample_options, member)

static const cli_option sampling_options[] = {
    {"sampler", "NAME", cli_choice, AT(sampling.sampler), .choices = dc_sampler_names, .fallback = "uniform",
     .help = "how frames are chosen"},
    {"frames", "T", cli_count, AT(sampling.frames), .code = 1,
     .help = "frames in a clip (default 8); with --fps, the most"},
    {"clips", "N", cli_count, AT(sampling.clips), .code = 1, .help = "clips from each video (default 1)"},
    {"snap", "TIME", cli_time, AT(sampling.snap),
     .help = "move frames, or clips' starts, to a keyframe this near"},
    {"plan", NULL, cli_flag, AT(plan), .help = "print the choice as JSON Lines, and decode nothing"},
    {0},
};

static const cli_option spread_options[] = {
    {"rule", "NAME", cli_choice, AT(sampling.rule), .choices = dc_rule_names, .fallback = "round",
     .help = "uniform's spacing"},
    {"fps", "R", cli_rate, AT(sampling.fps), .help = "uniform takes R frames for each second"},
    {"min-frames", "N", cli_count, AT(sampling.min_frames), .code = 1, .help = "but at least N"},
    {"frame-multiple", "M", cli_count, AT(sampling.frame_multiple), .code = 1, .help = "and a multiple of M"},
    {"total-pixels", "N", cli_pixels, AT(total_pixels), .help = "lower --max-pixels to N*M/T"},
    {"jitter", NULL, cli_flag, AT(sampling.jitter),
     .help = "segments takes a random frame, not the middle one"},
    {0},
};

static const cli_option start_options[] = {
    {"stride", "N", cli_count, AT(sampling.stride), .code = 1,
     .help = "frames between a clip's frames (default 1)"},
    {"interval", "TIME", cli_duration, AT(sampling.interval),
     .help = "time between them (default: a frame's)"},
    {"every", "TIME", cli_duration, AT(sampling.every), .help = "time between the starts of regular-times"},
    {"range", "A:B", parse_range, AT(sampling.range), .help = "where clips may start, in frames or seconds"},
    {"policy", "NAME", cli_choice, AT(sampling.policy), .choices = dc_policy_names, .fallback = "repeat_last",
     .help = "for a clip that runs past the end"},
    {0},
};

static const char examples[] =
    "  clipsample --frames 8 --short 256 --crop 224 videos/ | tensorcat --list\n"
    "  clipsample --sampler random-indices --stride 4 --preset imagenet-train videos/\n"
    "  clipsample --fps 2 --multiple 28 --max-pixels 200704 talk.mp4 > a.safetensors\n";

int main(int argc, char **argv)
{
    static dc_clipsample_options options = {.stream = -1};
    static cli_tool tool = {.name = "clipsample",
                            .operands = "INPUT...",
                            .summary = "Sample clips from videos: a record of [N,T,H,W,C] for each.",
                            .examples = examples,
                            .put_libraries = dc_av_put_version};
    static const cli_group groups[] = {
        {"Sampling", sampling_options, &options},
        {NULL, cli_window_options, &options.sampling.window},
        {NULL, cli_stream_options, &options.stream},
        {"The uniform and segments samplers", spread_options, &options},
        {"The index and time samplers", start_options, &options},
        {"Sound", cli_sound_options, &options.sound},
        {"Pixels", cli_pixel_options, &options.pixels},
        {NULL, cli_decoding_options, &options.pixels},
        {"Inputs: files, folders, or - for standard input", cli_input_options, &tool},
        {NULL, cli_manifest_options, &tool},
        {"Running", cli_seed_options, &tool},
        {NULL, cli_run_options, &tool},
        {NULL, cli_picture_limit_options, &tool.run.limits},
        {NULL, cli_record_limit_options, &tool.run.limits},
        {0},
    };
    dc_error err;

    tool.groups = groups;
    cli_begin(&tool, argc, argv);
    if (!dc_clipsample_options_check(&options, &err) || !dc_pixel_options_finish(&options.pixels, &err) ||
        !dc_load_mean_picture(&options.pixels, &tool.run.limits, &err))
        return cli_misuse(&tool, &err);
    return cli_finish(&tool, dc_clipsample(&tool.run, &options, &tool.reporter));
}
