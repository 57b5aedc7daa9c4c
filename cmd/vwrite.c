#include "tool/vwrite.h"

#include "cli/groups.h"
#include "ffmpeg/ffmpeg.h"

#define AT(member) offsetof(dc_vwrite_options, member)

static const cli_option own_options[] = {
    {"format", "EXT", cli_choice, AT(format), .choices = dc_media_format_names,
     .help = "for -o -; otherwise the name's extension chooses"},
    {"rate", "R", cli_rate, AT(transcoding.rate),
     .help = "play the frames at R a second, without audio; pictures need it"},
    {0},
};

static const char examples[] = "  vwrite --start 1:30 --end 1:40 --short 256 -o clip.mp4 talk.mov\n"
                               "  vwrite --manifest clips.csv --height 360 -o 'clips/{label}/{stem}.mp4'\n"
                               "  vwrite --sample-rate 16000 --channels 1 -o 'flac/{stem}.flac' recordings/\n"
                               "  imgcodec decode frames/ | vwrite --rate 25 -o film.mp4\n";

int main(int argc, char **argv)
{
    static dc_vwrite_options options = {{DC_UNSET_ENCODING, .stream = -1}, .format = -1};
    static cli_tool tool = {.name = "vwrite",
                            .operands = "-o FILE|PATTERN [INPUT...]",
                            .summary = "Encode video and audio, from media or from streams of records.",
                            .examples = examples,
                            .put_libraries = dc_av_put_version,
                            .reads_standard_input = true};
    static const cli_group groups[] = {
        {"Encoding", own_options, &options},
        {NULL, cli_encoding_options, &options.transcoding},
        {NULL, CLI_CONVERTING_AUDIO, &options.transcoding.audio},
        {"Of media", cli_window_options, &options.transcoding.selection.window},
        {NULL, cli_stream_options, &options.transcoding.stream},
        CLI_PIXELS("Pixels (but no floats, planes or BGR)", &options.transcoding.pixels),
        CLI_FILE_INPUTS(&tool),
        CLI_RUNNING(&tool),
        {NULL, cli_seed_options, &tool},
        CLI_PICTURE_LIMITS(&tool),
        {0},
    };
    dc_error err;

    tool.groups = groups;
    cli_begin(&tool, argc, argv);
    if (!dc_vwrite_options_finish(&options, &tool.run, &err))
        return cli_misuse(&tool, &err);
    return cli_finish(&tool, dc_vwrite(&tool.run, &options, &tool.reporter));
}
