#include "tool/clipsample.h"
#include "cli/groups.h"
#include "ffmpeg/ffmpeg.h"
#include "field/pixels.h"

static const cli_option plan_options[] = {
    {"plan", NULL, cli_flag, offsetof(dc_clipsample_options, plan),
     .help = "print the choice as JSON Lines, and decode nothing"},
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
        {"Sampling; uniform unless --sampler is given", cli_sampling_options, &options.sampling},
        {NULL, plan_options, &options},
        {NULL, cli_window_options, &options.sampling.window},
        {NULL, cli_stream_options, &options.stream},
        {"The uniform and segments samplers", cli_spread_options, &options.sampling},
        {"The index and time samplers", cli_start_options, &options.sampling},
        {"Audio", cli_audio_options, &options.audio},
        {NULL, cli_length_options, &options.audio},
        CLI_PIXELS("Pixels", &options.pixels),
        CLI_TRAINING(&tool),
        CLI_FILE_INPUTS(&tool),
        CLI_DECODING_RUN(&tool),
        CLI_PICTURE_LIMITS(&tool),
        {0},
    };
    dc_error err;

    tool.groups = groups;
    cli_begin(&tool, argc, argv);
    if (!dc_clipsample_options_check(&options, &tool.run, &err) ||
        !dc_pixel_options_finish(&options.pixels, &err) ||
        !dc_load_mean_picture(&options.pixels, &tool.run.limits, &err))
        return cli_misuse(&tool, &err);
    return cli_finish(&tool, dc_clipsample(&tool.run, &options, &tool.reporter));
}
