#include "job/vpts.h"
#include "av/video.h"
#include "cli/values.h"

#define AT(member) offsetof(dc_vpts_options, member)

static const cli_option vpts_options[] = {
    {"keyframes", NULL, cli_flag, AT(keyframes), .help = "list keyframes only"},
    {"format", "NAME", cli_choice, AT(format), .choices = dc_vpts_format_names, .fallback = "table",
     .help = "write"},
    {0},
};

static const char examples[] = "  vpts talk.mp4 | head\n"
                               "  vpts --keyframes videos/\n"
                               "  vpts --format tensor talk.mp4 > times.safetensors\n";

int main(int argc, char **argv)
{
    static dc_vpts_options options = {.stream = -1};
    static cli_tool tool = {.name = "vpts",
                            .operands = "INPUT...",
                            .summary = "List when each frame of a video is shown.",
                            .examples = examples,
                            .put_libraries = dc_av_put_version};
    static const cli_group groups[] = {
        {"Listing", vpts_options, &options},
        {NULL, cli_stream_options, &options.stream},
        {"Inputs: files, folders, or - for standard input", cli_input_options, &tool},
        {"Running", cli_run_options, &tool},
        {NULL, cli_picture_limit_options, &tool.run.limits},
        {NULL, cli_record_limit_options, &tool.run.limits},
        {0},
    };

    tool.groups = groups;
    cli_begin(&tool, argc, argv);
    return cli_finish(&tool, dc_vpts(&tool.run, &options, &tool.reporter));
}
