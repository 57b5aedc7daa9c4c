#include "tool/vpts.h"
#include "cli/audit.h"
#include "cli/groups.h"
#include "ffmpeg/ffmpeg.h"

#define AT(member) offsetof(dc_vpts_options, member)

static bool parse_columns(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return dc_frame_columns_parse(member, text, err);
}

static const cli_option vpts_options[] = {
    {"columns", "LIST", parse_columns, AT(columns),
     .help = "from file,index,pts,seconds,duration,keyframe,dts,type,bytes,offset"},
    {"keyframes", NULL, cli_flag, AT(keyframes), .help = "list keyframes only"},
    {"audio", NULL, cli_flag, AT(audio), .help = "list the audio's frames instead"},
    {"summary", NULL, cli_flag, AT(summary), .help = "a row for each input, with what is odd about it"},
    {"streams", NULL, cli_flag, AT(streams), .help = "a row for each stream"},
    {"info", NULL, cli_flag, AT(info), .help = "the metadata, with a note on anything odd about the timing"},
    {"plot", NULL, cli_flag, AT(plot), .help = "draw frame intervals, keyframes and audio"},
    {"format", "NAME", cli_choice, AT(format), .choices = dc_vpts_format_names, .fallback = "table",
     .help = "write"},
    {0},
};

static const cli_option audio_options[] = {
    {"audio-stream", "N", cli_audio_stream, 0, .help = "and its audio (default: the best)"},
    {0},
};

static const cli_option check_options[] = {
    {"check", NULL, cli_flag, AT(check),
     .help = "decode all of each input, and print a JSON line on its health"},
    {0},
};

static const char examples[] = "  vpts talk.mp4 | head\n"
                               "  vpts --info --plot phone.mov\n"
                               "  vpts --summary footage/\n"
                               "  vpts --keyframes --columns file,seconds,bytes videos/\n"
                               "  vpts --format tensor talk.mp4 > times.safetensors\n"
                               "  vpts --check --timeout 60 --resume report.jsonl -o report.jsonl videos/\n";

int main(int argc, char **argv)
{
    static dc_vpts_options options = {.chosen.video = -1};
    static dc_audit_options audit;
    static cli_tool tool = {.name = "vpts",
                            .operands = "INPUT...",
                            .summary = "List when each frame of a video is shown, and what files hold.",
                            .examples = examples,
                            .put_libraries = dc_av_put_version};
    static const cli_group groups[] = {
        {"Listing", vpts_options, &options},
        {NULL, cli_stream_options, &options.chosen.video},
        {NULL, audio_options, &options.chosen.audio},
        {"Auditing", check_options, &options},
        {NULL, cli_audit_options, &audit},
        CLI_FILE_INPUTS(&tool),
        CLI_RUNNING(&tool),
        {NULL, cli_salvage_options, &tool},
        CLI_PICTURE_LIMITS(&tool),
        {0},
    };

    dc_error err;

    tool.groups = groups;
    cli_begin(&tool, argc, argv);
    if (!dc_vpts_options_check(&options, &tool.run, &err))
        return cli_misuse(&tool, &err);
    if (options.check) {
        cli_begin_audit(&tool);
        return cli_finish_audit(&tool, dc_audit_media(&tool.run, &audit, &options.chosen, &tool.reporter));
    }
    if (audit.resume.name || dc_given(audit.timeout)) {
        dc_error_set(&err, DC_INVALID, "--timeout and --resume apply to --check");
        return cli_misuse(&tool, &err);
    }
    if (options.info || options.plot)
        cli_describe_terminal(&tool, &options.width, &options.unicode);
    return cli_finish(&tool, dc_vpts(&tool.run, &options, &tool.reporter));
}
