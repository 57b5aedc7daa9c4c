/* The options for encoding video and audio. */
#include <string.h>

#include "cli/groups.h"
#include "transcode/transcode.h"

static bool parse_bits(const cli_option *option, const char *text, void *member, dc_error *err)
{
    *(int *)member = strcmp(text, "16") == 0 ? 16 : 24;
    return dc_is_listed(text, "16 24") || cli_expected(err, "16 or 24");
}

#define AT(member) offsetof(dc_transcoding, member)

const cli_option cli_encoding_options[] = {
    {"codec", "NAME", cli_choice, AT(encoding.codec), .choices = dc_video_codec_names,
     .help = "of video, if not the format's usual one"},
    {"crf", "N", cli_int, AT(encoding.crf),
     .help = "lower is better and larger (20 for h264, 22 for hevc, else 28)"},
    {"effort", "NAME", cli_choice, AT(encoding.effort), .choices = dc_effort_names,
     .help = "slower is smaller; veryfast is usual"},
    {"gop", "N", cli_int, AT(encoding.gop), .code = 1,
     .help = "a keyframe at least every N frames (250; in shards, 16)"},
    {"fps", "R", cli_rate, AT(selection.fps), .help = "take the frame showing every 1/R seconds",
     .needs = DC_MET_VIDEO},
    {"no-audio", NULL, cli_flag, AT(no_audio), .help = "leave out a video's audio"},
    {"bits", "16|24", parse_bits, AT(encoding.bits), .help = "of WAV and FLAC (default 16)"},
    {0},
};
