#include <string.h>

#include "base/parse.h"
#include "cli/groups.h"
#include "ffmpeg/ffmpeg.h"
#include "field/pixels.h"
#include "tool/vread.h"

static bool parse_bound(dc_span *rest, int64_t if_empty, int64_t *bound)
{
    dc_span part = {0};
    dc_span_split(rest, ':', &part);
    *bound = if_empty;
    return !dc_span_trim(part).length || (dc_parse_int(part, bound) && *bound != DC_OPEN);
}

static bool parse_slice(dc_span text, dc_slice *slice)
{
    *slice = (dc_slice){0};
    if (!memchr(text.text, ':', text.length))
        return dc_parse_int(text, &slice->start) && slice->start != DC_OPEN;
    if (!parse_bound(&text, DC_OPEN, &slice->start) || !parse_bound(&text, DC_OPEN, &slice->stop) ||
        !parse_bound(&text, 1, &slice->step) || text.text || !slice->step)
        return false;
    bool comparable =
        slice->start != DC_OPEN && slice->stop != DC_OPEN && (slice->start < 0) == (slice->stop < 0);
    return !comparable || (slice->step > 0 ? slice->start <= slice->stop : slice->start >= slice->stop);
}

static bool add_slice(dc_span text, void *slices, dc_error *err)
{
    dc_slice slice;

    if (!parse_slice(text, &slice))
        return cli_expected(err, "frame numbers, and ranges that run the way of their step: 5,0,-1,10:20:2");
    return DC_PUSH((dc_slices *)slices, slice) || dc_fail_memory(err);
}

static bool parse_index(const cli_option *option, const char *text, void *member, dc_error *err)
{
    ((dc_slices *)member)->count = 0;
    return cli_list(text, add_slice, member, err);
}

static bool add_time(dc_span text, void *times, dc_error *err)
{
    dc_ratio time;

    if (!dc_parse_time(text, &time))
        return cli_expected(err, "times from 0, such as 1.5,1:02:03.5,1001/30000");
    return DC_PUSH((dc_times *)times, time) || dc_fail_memory(err);
}

static bool parse_times(const cli_option *option, const char *text, void *member, dc_error *err)
{
    ((dc_times *)member)->count = 0;
    return cli_list(text, add_time, member, err);
}

static bool parse_pts_range(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pts_range *range = member;
    dc_span rest = dc_span_of(text);

    range->given = strchr(text, ':') && parse_bound(&rest, -1, &range->first) &&
                   parse_bound(&rest, -1, &range->last) && !rest.text;
    range->first = range->first == -1 ? DC_OPEN : range->first;
    range->last = range->last == -1 ? DC_OPEN : range->last;
    return (range->given && (range->last == DC_OPEN || range->first <= range->last)) ||
           cli_expected(err, "FIRST:LAST in that order, with -1 for an open end");
}

static bool parse_chunk(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_chunking *chunk = member;
    bool in_seconds = *text && text[strlen(text) - 1] == 's';

    *chunk = (dc_chunking){0};
    return strcmp(text, "all") == 0 ||
           (in_seconds ? cli_duration(option, text, &chunk->seconds, err)
                       : cli_count(option, text, &chunk->frames, err)) ||
           cli_expected(err, "a count of frames, a time such as 2.5s, or all");
}

#define AT(member) offsetof(dc_selection, member)

static const cli_option selection_options[] = {
    {"pts-range", "A:B", parse_pts_range, AT(pts),
     .help = "timestamps from A to B, both included; -1 leaves an end open"},
    {"timebase", "N/D", cli_rate, AT(pts.timebase),
     .help = "seconds in a unit of that range (default: the stream's)"},
    {"index", "LIST|@FILE", parse_index, AT(index), .help = "these frames, in this order: 5,0,-1,10:20:2"},
    {"at", "LIST|@FILE", parse_times, AT(at), .help = "the frames showing at these times: 1.5,3"},
    {"fps", "R", cli_rate, AT(fps), .help = "the frame showing every 1/R seconds"},
    {"nearest", NULL, cli_flag, AT(nearest),
     .help = "for those two, the frame that starts nearest each time"},
    {"tolerance", "SECONDS", cli_time, AT(tolerance), .help = "one that starts further from it is an error"},
    {"keyframes", NULL, cli_flag, AT(keyframes), .help = "keyframes only"},
    {"chunk", "N|Ts|all", parse_chunk, AT(chunk), .fallback = "1", .code = 1,
     .help = "frames or seconds to a record"},
    {0},
};

static const cli_option audio_options[] = {
    {"no-video", NULL, cli_flag, offsetof(dc_vread_options, no_video),
     .help = "the audio alone, as for an audio file"},
    {"audio-pts-range", "A:B", parse_pts_range, offsetof(dc_vread_options, audio.pts),
     .help = "choose it by its own timestamps", .needs = DC_MET_AUDIO},
    {"audio-timebase", "N/D", cli_rate, offsetof(dc_vread_options, audio.pts.timebase),
     .help = "seconds in a unit of that range"},
    {0},
};

static const char examples[] =
    "  vread --fps 1 --short 256 talk.mp4 > frames.stream\n"
    "  vread --start 1:30 --end 1:32 --chunk all talk.mp4 | tensorcat --to npy > a.npy\n"
    "  vread --index 0,-1 videos/ | tensorcat --stats\n"
    "  vread --sample-rate 16000 --channels 1 --chunk 30s speech.flac > speech.stream\n";

int main(int argc, char **argv)
{
    static dc_vread_options options = {.stream = -1};
    static cli_tool tool = {.name = "vread",
                            .operands = "INPUT...",
                            .summary = "Decode frames and audio to records.",
                            .examples = examples,
                            .put_libraries = dc_av_put_version};
    static const cli_group groups[] = {
        {"Frames", cli_window_options, &options.selection.window},
        {NULL, selection_options, &options.selection},
        {NULL, cli_stream_options, &options.stream},
        {"Audio", cli_audio_options, &options.audio},
        {NULL, cli_length_options, &options.audio},
        {NULL, audio_options, &options},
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
    if (!dc_vread_options_check(&options, &err) || !dc_pixel_options_finish(&options.pixels, &err) ||
        !dc_load_mean_picture(&options.pixels, &tool.run.limits, &err))
        return cli_misuse(&tool, &err);
    return cli_finish(&tool, dc_vread(&tool.run, &options, &tool.reporter));
}
