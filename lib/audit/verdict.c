#include "audit/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json.h"

#define MOST_DRIFT 0.1   /* seconds */
#define MOST_SILENCE 0.5 /* seconds of video after the audio */

const char *const dc_status_names[DC_STATUSES] = {"ok", "warning", "damaged", "unreadable"};

/* In the order of their bits */
static const struct {
    const char *name, *reason;
} traits[] = {
    {"vfr", "its frame rate varies"},
    {"rotated", "it is stored turned or mirrored"},
    {"hdr", "it is HDR"},
    {"cmyk", "it is CMYK"},
    {"wrong-extension", "its extension is another format's"},
    {"scattered", "a key returns after others"},
    {"icc", "its ICC profile is not sRGB"},
    {"surplus", "it holds more than its header states"},
    {"interlaced", "it is interlaced"},
    {"anamorphic", "its pixels are not square"},
    {"drift", "its audio's timestamps drift from its samples"},
    {"short-sound", "its audio ends before its video"},
};

/* Scaling to an even width leaves a pixel's aspect a little off, by less than one pixel across the picture.
 */
static bool is_anamorphic(const dc_video_info *info)
{
    return dc_given(info->aspect) && fabs(dc_ratio_value(info->aspect) - 1) * info->format.width > 1;
}

unsigned dc_traits_of_survey(const dc_survey *s)
{
    unsigned set = fabs(s->drift) > MOST_DRIFT ? DC_TRAIT_DRIFT : 0;

    if (!s->timeline)
        return set;
    double length = dc_survey_seconds(s, dc_timeline_count(s->timeline));
    set |= s->variable ? DC_TRAIT_VFR : 0;
    set |= s->info.format.orientation ? DC_TRAIT_ROTATED : 0;
    set |= s->info.format.transfer != DC_SDR ? DC_TRAIT_HDR : 0;
    set |= s->info.interlaced ? DC_TRAIT_INTERLACED : 0;
    set |= is_anamorphic(&s->info) ? DC_TRAIT_ANAMORPHIC : 0;
    set |= s->audio && length - s->audio_end > MOST_SILENCE ? DC_TRAIT_SHORT_SOUND : 0;
    return set;
}

void dc_put_trait_names(dc_buffer *out, unsigned set)
{
    for (size_t i = 0; i < DC_COUNT(traits); i++)
        if (set >> i & 1)
            dc_buffer_printf(out, "%s%s", traits[i].name, set >> (i + 1) ? "," : "");
}

dc_status dc_verdict_status(const dc_verdict *verdict)
{
    if (verdict->flaw.fault)
        return verdict->flaw.fault == DC_DAMAGED ? DC_IS_DAMAGED : DC_IS_UNREADABLE;
    return verdict->traits ? DC_IS_SURPRISING : DC_IS_OK;
}

void dc_put_line_start(dc_buffer *out, const dc_input *input)
{
    dc_buffer_putc(out, '{');
    dc_json_put_name(out, "source", input->source.name);
    if (strcmp(input->key, input->source.name) != 0) {
        dc_buffer_putc(out, ',');
        dc_json_put_name(out, "key", input->key);
    }
}

static void put_traits(dc_buffer *out, unsigned set, bool in_words)
{
    const char *joint = in_words ? "; " : "\",\"", *before = "\"";

    for (size_t i = 0; i < DC_COUNT(traits); i++) {
        if (set >> i & 1) {
            dc_buffer_puts(out, before);
            dc_buffer_puts(out, in_words ? traits[i].reason : traits[i].name);
            before = joint;
        }
    }
    dc_buffer_puts(out, set ? "\"" : in_words ? "null" : "");
}

void dc_put_line_end(dc_buffer *out, const dc_verdict *verdict)
{
    dc_status status = dc_verdict_status(verdict);
    const dc_place *place = &verdict->flaw.place;

    dc_buffer_puts(out, ",\"status\":\"");
    dc_buffer_puts(out, dc_status_names[status]);
    dc_buffer_puts(out, "\",\"reason\":");
    if (verdict->flaw.fault)
        dc_json_put_string(out, verdict->flaw.text);
    else
        put_traits(out, verdict->traits, true);
    if (status == DC_IS_DAMAGED && place->has_seconds)
        dc_buffer_printf(out, ",\"seconds\":%.6f", place->seconds);
    if (status == DC_IS_DAMAGED && place->has_offset)
        dc_buffer_printf(out, ",\"offset\":%" PRId64, place->offset);
    if (verdict->flaw.fault == DC_TRANSIENT)
        dc_buffer_puts(out, ",\"retry\":true");
    dc_buffer_puts(out, ",\"traits\":[");
    put_traits(out, verdict->traits, false);
    dc_buffer_putc(out, ']');
    dc_buffer_append(out, verdict->info.data, verdict->info.size);
    dc_buffer_puts(out, "}\n");
    out->failed |= verdict->info.failed;
}

/* A format that is not here has its own name for its only extension. */
static const struct {
    const char *format, *extensions;
} spellings[] = {
    {"jpeg", "jpg jpeg jpe jfif"},
    {"png", "png apng"},
    {"apng", "png apng"},
    {"bmp", "bmp dib"},
    {"tiff", "tif tiff"},
    {"heif", "heic heif hif"},
    {"pnm", "pbm pgm ppm pnm"},
    {"pam", "pam pnm"},
    {"jpeg2000", "jp2 j2k jpc jpf jpx j2c"},
    {"sgi", "sgi bw rgb rgba"},
    {"sunrast", "ras"},
    {"tga", "tga icb vda vst"},
    {"mov", "mp4 m4v mov qt f4v ismv m4a m4b m4r 3gp 3g2 3ga"},
    {"matroska", "mkv webm mka weba"},
    {"avi", "avi divx"},
    {"mpegts", "ts m2ts mts m2t mpg mpeg"},
    {"mpeg", "mpg mpeg mpe vob m2p"},
    {"mpegvideo", "mpg mpeg mpe m1v m2v mpv"},
    {"ogg", "ogg ogv ogm oga opus spx"},
    {"asf", "wmv wma asf"},
    {"flv", "flv f4v"},
    {"h264", "h264 264"},
    {"hevc", "hevc h265 265"},
    {"av1", "obu"},
    {"rm", "rm rmvb ra"},
    {"wav", "wav rf64 bwf"},
    {"mp3", "mp3 mp2 mpa"},
    {"aac", "aac adts"},
    {"eac3", "eac3 ec3 ac3"},
    {"aiff", "aiff aif aifc"},
    {"au", "au snd"},
    {"amr", "amr awb"},
    {"nistsphere", "sph nist"},
    {"libjxl", "jxl"},
    {"yuv4mpegpipe", "y4m"},
    {"mjpeg", "mjpeg mjpg jpg jpeg jpe jfif"},
    {"jpeg_pipe", "mjpeg mjpg jpg jpeg jpe jfif"},
    {"w64", "w64 wav"},
};

bool dc_has_wrong_extension(const char *path, const char *format)
{
    dc_span name = {format, strcspn(format, ",")};
    const char *extensions = format;

    for (size_t i = 0; i < DC_COUNT(spellings); i++)
        if (dc_span_is(name, spellings[i].format))
            extensions = spellings[i].extensions;
    if (dc_has_extension(path, extensions))
        return false;
    return dc_has_extension(path, dc_picture_files.extensions) ||
           dc_has_extension(path, dc_media_files.extensions);
}
