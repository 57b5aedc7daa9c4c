/* What FFmpeg leaves out of a Matroska track: its crop, and that it has alpha. */
#include "container/matroska.h"

enum { SEEK_HEAD = 0x114d9b74, SEEK = 0x4dbb, SEEK_ID = 0x53ab, SEEK_POSITION = 0x53ac };
enum { TRACKS = 0x1654ae6b, ENTRY = 0xae, TYPE = 0x83, VIDEO = 0xe0, WIDTH = 0xb0, HEIGHT = 0xba };
enum { CROP_LEFT = 0x54cc, CROP_TOP = 0x54bb, CROP_RIGHT = 0x54dd, CROP_BOTTOM = 0x54aa };

static const uint32_t margin_ids[] = {CROP_LEFT, CROP_TOP, CROP_RIGHT, CROP_BOTTOM};

#define VIDEO_TYPE 1
#define ADDITION_ID 8 /* bytes before the alpha in a packet's side data */

/* The next child after *child, or the first if that is zeroed. The search stops at a cluster. */
static bool find(dc_source *source, const dc_ebml_element *parent, uint32_t id, dc_ebml_element *child)
{
    int64_t end = parent->end < 0 ? INT64_MAX : parent->end;

    for (int64_t at = child->id ? child->end : parent->body; at < end; at = child->end) {
        if (!dc_ebml_read(source, at, child) || child->end < 0)
            break;
        if (DC_IS_ONE_OF(child->id, id, DC_CLUSTER))
            return child->id == id;
    }
    return false;
}

/* 0 if it is absent. */
static int64_t number_in(dc_source *source, const dc_ebml_element *parent, uint32_t id)
{
    dc_ebml_element child = {0};
    uint8_t bytes[8];

    if (!find(source, parent, id, &child))
        return 0;
    int size = (int)DC_MIN(child.end - child.body, 8);
    return dc_peek(source, child.body, bytes, (size_t)size)
               ? (int64_t)(dc_load_be(bytes, size) & INT64_MAX / 4)
               : 0;
}

/* An editor that needs more room for them moves them to the end. */
static bool find_tracks(dc_source *source, dc_ebml_element *tracks)
{
    dc_ebml_element segment, head = {0}, seek = {0};

    *tracks = (dc_ebml_element){0};
    if (!dc_matroska_find_segment(source, &segment))
        return false;
    if (find(source, &segment, TRACKS, tracks))
        return true;
    if (!find(source, &segment, SEEK_HEAD, &head))
        return false;
    while (find(source, &head, SEEK, &seek))
        if (number_in(source, &seek, SEEK_ID) == TRACKS)
            return dc_ebml_read(source, segment.body + number_in(source, &seek, SEEK_POSITION), tracks);
    return false;
}

/* From version 7.1 FFmpeg refuses a file whose crop leaves nothing, and reckons the aspect from what is left.
 * So it is shown margins of 0, and every version tells the same. */
static void hide_crop(dc_container *container, dc_source *source, const dc_ebml_element *video)
{
    for (size_t i = 0; i < DC_COUNT(margin_ids); i++) {
        dc_ebml_element margin = {0};
        if (number_in(source, video, margin_ids[i]) && find(source, video, margin_ids[i], &margin))
            dc_container_add_patch(container,
                                   (dc_patch){margin.body, (int)DC_MIN(margin.end - margin.body, 8), {0}});
    }
}

bool dc_matroska_prepare(dc_container *container, dc_source *source, dc_error *err)
{
    dc_ebml_element tracks, entry = {0};

    (void)err;
    if (!find_tracks(source, &tracks))
        return true;
    if (!source->seekable) /* a pipe keeps only what was looked at before FFmpeg read it */
        dc_peek(source, DC_MAX(tracks.end - 1, 0), &(uint8_t){0}, 1);
    while (find(source, &tracks, ENTRY, &entry)) {
        dc_ebml_element video = {0};
        if (find(source, &entry, VIDEO, &video))
            hide_crop(container, source, &video);
    }
    return true;
}

/* FFmpeg keeps the tracks in order, but not their numbers. */
static bool find_video(const dc_track *track, const AVFormatContext *context, dc_ebml_element *video)
{
    dc_ebml_element tracks, entry = {0};
    int before = 0;

    for (int i = 0; i < track->number; i++)
        if (!(context->streams[i]->disposition & AV_DISPOSITION_ATTACHED_PIC))
            before += context->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
    if (!find_tracks(track->source, &tracks))
        return false;
    while (find(track->source, &tracks, ENTRY, &entry))
        if (number_in(track->source, &entry, TYPE) == VIDEO_TYPE && !before--)
            return find(track->source, &entry, VIDEO, video);
    return false;
}

static void read_crop(dc_track *track, const dc_ebml_element *video)
{
    const dc_aperture *crop = &track->aperture;
    int64_t margins[4];

    for (int i = 0; i < 4; i++)
        margins[i] = number_in(track->source, video, margin_ids[i]);
    dc_track_set_aperture(track, number_in(track->source, video, WIDTH),
                          number_in(track->source, video, HEIGHT), margins);
    /* The size for display is that of what is left, but FFmpeg has compared it with the whole. Where the two
     * are alike, the writer meant square pixels. */
    if (crop->width && dc_ratio_compare(track->aspect, dc_whole(1)))
        track->aspect = dc_ratio_mul(track->aspect, dc_ratio_of((dc_wide)crop->width * crop->box.height,
                                                                (dc_wide)crop->height * crop->box.width));
}

bool dc_matroska_describe(dc_track *track, const AVFormatContext *context, dc_error *err)
{
    const AVDictionaryEntry *alpha =
        dc_av.av_dict_get(context->streams[track->number]->metadata, "alpha_mode", NULL, 0);
    dc_ebml_element video = {0};

    (void)err;
    if (DC_IS_ONE_OF(track->codec->codec_id, AV_CODEC_ID_VP8, AV_CODEC_ID_VP9))
        track->has_side_alpha = alpha && strcmp(alpha->value, "1") == 0;
    if (!track->is_audio && find_video(track, context, &video))
        read_crop(track, &video);
    return true;
}

/* Colour and alpha have an encoder each, so a keyframe of one need not be a keyframe of the other. */
void dc_matroska_check_key(dc_demuxer *d, AVPacket *packet)
{
    size_t size = 0;

    if (!packet || !d->track->has_side_alpha)
        return;
    const uint8_t *data = dc_av.av_packet_get_side_data(packet, AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL, &size);
    if (size <= ADDITION_ID)
        return;
    int is_predicted = d->track->codec->codec_id == AV_CODEC_ID_VP8 ? 0x01 : 0x0c;
    if (data[ADDITION_ID] & is_predicted)
        packet->flags &= ~AV_PKT_FLAG_KEY;
}
