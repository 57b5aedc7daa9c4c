#include "tool/vscan.h"

#include "cli/groups.h"
#include "ffmpeg/ffmpeg.h"

#define AT(member) offsetof(dc_shot_options, member)

static bool parse_threshold(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_rate(option, text, member, err) || cli_expected(err, "a number above 0, such as 0.7 or 1.5");
}

static const cli_option shot_options[] = {
    {"threshold", "X", parse_threshold, AT(threshold),
     .help = "scale how much change makes a boundary; less finds more (default 1)"},
    {"min", "SECONDS", cli_time, AT(min), .help = "join shorter shots to a neighbour (default 0.5)"},
    {"max", "SECONDS", cli_duration, AT(max), .help = "split longer shots into equal pieces"},
    {"whole", NULL, cli_flag, AT(whole), .help = "one line for each input"},
    {0},
};

static const char examples[] = "  vscan footage/ > shots.jsonl\n"
                               "  vscan --max 10 talk.mp4 | vwrite --manifest - -o 'shots/{n}.mp4'\n"
                               "  vscan --whole videos/ | jq -r 'select(.frozen > 0.9).source'\n";

int main(int argc, char **argv)
{
    static dc_vscan_options options = {.stream = -1};
    static cli_tool tool = {.name = "vscan",
                            .operands = "INPUT...",
                            .summary = "Find the shots of videos, and print a JSON line of scores for each.",
                            .examples = examples,
                            .put_libraries = dc_av_put_version};
    static const cli_group groups[] = {
        {"Shots", shot_options, &options.shots},
        {NULL, cli_stream_options, &options.stream},
        CLI_FILE_INPUTS(&tool),
        CLI_RUNNING(&tool),
        {NULL, cli_salvage_options, &tool},
        {NULL, cli_picture_limit_options, &tool.run.limits},
        {0},
    };
    dc_error err;

    tool.groups = groups;
    cli_begin(&tool, argc, argv);
    if (!dc_vscan_options_finish(&options, &err))
        return cli_misuse(&tool, &err);
    return cli_finish(&tool, dc_vscan(&tool.run, &options, &tool.reporter));
}
