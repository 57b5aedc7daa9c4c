#include "video/video.h"

#include <pthread.h>
#include <stdlib.h>

#include "audio/samples.h"
#include "video/frame.h"
#include "video/rate.h"
#include "video/reader.h"
#include "video/walk.h"

#define STREAMED_AHEAD 32 /* frames that a decoder may have taken in before it gives one */

struct dc_audio_owner {
    dc_track track;
    dc_audio *audio;
};

struct dc_video {
    dc_track track;
    bool fast, scanned, known_damaged, is_shared;
    dc_index index;
    dc_frame_rules rules;
    dc_timeline timeline; /* of the media */
    dc_walk *walk;
    /* If the track has edits */
    dc_edited edited;
    dc_timeline shown; /* as much of their timeline as has been given out; it borrows the frames */
    dc_reader *streamer;

    dc_audio_owner *audio;

    pthread_mutex_t lock; /* for these two */
    dc_demuxer *demuxer;  /* the first, until a reader takes it over */
    dc_reader *idle;
};

static bool is_edited(const dc_video *video)
{
    return video->track.edits.count > 0;
}

static dc_frame_rules rules_for(const dc_track *track, const dc_pixel_options *pixels)
{
    return (dc_frame_rules){track->aperture.width,
                            track->aperture.height,
                            track->aperture.box,
                            pixels->matrix,
                            pixels->range,
                            .keeps_gray = dc_pixel_options_keep_color(pixels),
                            .deinterlaces = pixels->deinterlace,
                            .lacks_alpha =
                                track->has_side_alpha && !dc_alpha_decoder(track->codec->codec_id)};
}

dc_video *dc_video_open(dc_source *source, const dc_video_options *options, dc_error *err)
{
    static const dc_pixel_options usual;
    const dc_pixel_options *pixels = options->pixels ? options->pixels : &usual;
    dc_video *video = malloc(sizeof *video);

    if (!video) {
        dc_error_memory(err);
        return NULL;
    }
    *video = (dc_video){.track = {.source = source,
                                  .limits = options->limits,
                                  .damage = options->damage,
                                  .seen_at = options->seen_at},
                        .known_damaged = options->known_damaged,
                        .fast = pixels->fast,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!(video->demuxer =
              dc_demux_first(&video->track, options->accepts_audio ? DC_WANT_EITHER : DC_WANT_VIDEO,
                             options->stream, err))) {
        dc_video_close(video);
        return NULL;
    }
    video->timeline.timebase = video->track.timebase;
    video->timeline.fps = video->track.is_audio ? video->track.fps : dc_opening_rate(video->demuxer);
    video->shown = (dc_timeline){.timebase = dc_edited_timebase(&video->track), .fps = video->timeline.fps};
    video->rules = rules_for(&video->track, pixels);
    return video;
}

void dc_video_close(dc_video *video)
{
    if (!video)
        return;
    dc_video_return_reader(video, video->streamer);
    for (dc_reader *next; video->idle; video->idle = next) {
        next = video->idle->next_idle;
        dc_reader_free(video->idle);
    }
    if (video->walk)
        dc_walk_close(video->walk);
    free(video->walk);
    dc_demux_close(video->demuxer);
    dc_audio_owner_close(video->audio);
    dc_index_free(&video->index);
    dc_edited_free(&video->edited);
    dc_timeline_free(&video->timeline);
    dc_track_free(&video->track);
    free(video);
}

const dc_timeline *dc_video_timeline(const dc_video *video)
{
    return is_edited(video) ? &video->shown : &video->timeline;
}

const char *dc_video_container(const dc_video *video)
{
    return video->track.container.format->name;
}

bool dc_video_has_frames(const dc_video *video)
{
    return !video->track.is_audio;
}

dc_audio *dc_video_audio_apart(dc_video *video, int number, dc_audio_setup setup, dc_audio_owner **owner,
                               dc_error *err)
{
    dc_audio_owner *own = *owner = dc_alloc(sizeof *own, err);
    dc_track *track = &video->track;

    if (!own)
        return NULL;
    if (track->is_audio && (number < 0 || number == track->number)) {
        dc_demuxer *demuxer = video->demuxer;
        video->demuxer = NULL;
        return own->audio = dc_audio_open(track, demuxer, &setup, err);
    }
    if (!track->is_audio) {
        setup.video = dc_video_timeline(video);
        setup.zero = dc_ratio_mul(dc_whole(setup.video->frames.at[0].pts), setup.video->timebase);
    }
    own->track = (dc_track){.source = track->source,
                            .limits = track->limits,
                            .damage = track->damage,
                            .beside = track->is_audio ? NULL : track};
    dc_demuxer *demuxer = dc_demux_first(&own->track, DC_WANT_AUDIO, number, err);
    return own->audio = demuxer ? dc_audio_open(&own->track, demuxer, &setup, err) : NULL;
}

dc_audio *dc_video_audio(dc_video *video, int number, int rate, int channels, dc_error *err)
{
    return dc_video_audio_apart(video, number, (dc_audio_setup){rate, .channels = channels}, &video->audio,
                                err);
}

void dc_audio_owner_close(dc_audio_owner *owner)
{
    if (!owner)
        return;
    dc_audio_close(owner->audio);
    dc_track_free(&owner->track);
    free(owner);
}

bool dc_video_scans_quickly(const dc_video *video)
{
    const dc_source *source = video->track.source;

    if (dc_track_has(&video->track, DC_EXACT_INDEX) || is_edited(video))
        return true;
    return !source->remote && source->size < 64 * (int64_t)DC_MIB;
}

static bool scan_media(dc_video *video, dc_error *err)
{
    if (video->scanned)
        return true;
    video->scanned = true;
    return dc_index_scan(&video->index, video->demuxer, video->known_damaged, &video->timeline, err);
}

static bool index_media(dc_video *video, dc_error *err)
{
    if (!scan_media(video, err))
        return false;
    return video->timeline.complete || dc_index_decode(&video->index, &video->track, &video->timeline, err);
}

static bool index_edits(dc_video *video, dc_error *err)
{
    if (video->edited.timeline.complete)
        return true;
    dc_edited_free(&video->edited);
    return index_media(video, err) && dc_apply_edits(&video->edited, &video->track, &video->timeline, err);
}

bool dc_video_scan(dc_video *video, dc_error *err)
{
    return is_edited(video) ? dc_video_index(video, err) : scan_media(video, err);
}

bool dc_video_index(dc_video *video, dc_error *err)
{
    if (video->is_shared)
        return true;
    if (!is_edited(video))
        return index_media(video, err);
    if (!index_edits(video, err))
        return false;
    video->shown = video->edited.timeline;
    return true;
}

static const dc_frame_entry *entry_of(const dc_video *video, int64_t frame)
{
    return &video->index.frames.at[is_edited(video) ? video->edited.frames.at[frame].frame : frame];
}

const dc_track *dc_video_track(const dc_video *video)
{
    return &video->track;
}

dc_packet_place dc_video_packet_of(const dc_video *video, int64_t frame)
{
    const dc_packet_entry *packet = &video->index.packets.at[entry_of(video, frame)->packet];
    return (dc_packet_place){packet->dts, packet->pos, packet->size};
}

/* A frame may have a packet for each field, so it is the packets that are counted, unless edits choose. */
int64_t dc_video_bytes(const dc_video *video)
{
    const dc_index *index = &video->index;
    int64_t bytes = 0;

    if (is_edited(video)) {
        for (int64_t i = 0; i < dc_timeline_count(&video->shown); i++)
            bytes += dc_video_packet_of(video, i).bytes;
        return bytes;
    }
    for (size_t i = (size_t)DC_MAX(index->first_key, 0); i < index->packets.count; i++)
        bytes += index->packets.at[i].hidden ? 0 : index->packets.at[i].size;
    return bytes;
}

/* It must never go back, though edits do. */
int64_t dc_video_start_of(const dc_video *video, int64_t frame)
{
    int64_t run = is_edited(video) ? video->edited.frames.at[frame].run : 0;
    return (run << 31) + entry_of(video, frame)->start;
}

int64_t dc_video_distance_of(const dc_video *video, int64_t frame)
{
    return entry_of(video, frame)->packet - entry_of(video, frame)->start + 1;
}

void dc_video_share(dc_video *video)
{
    video->is_shared = true;
}

/* Where it is in the list of the idle. Failing one that can go on to the frame, the one that has waited
 * longest. */
static dc_reader **find_reader(dc_video *video, int64_t frame)
{
    dc_reader **best = NULL, **link = &video->idle;
    int64_t stored = entry_of(video, frame) - video->index.frames.at;

    if (!video->is_shared)
        return link;
    for (dc_reader **at = link; *at; at = &(*at)->next_idle) {
        if (dc_reader_leads_to(*at, stored) && (!best || (*at)->last_shown > (*best)->last_shown))
            best = at;
        link = at;
    }
    return best ? best : link;
}

dc_reader *dc_video_borrow_reader(dc_video *video, int64_t frame, dc_error *err)
{
    pthread_mutex_lock(&video->lock);
    dc_reader **link = find_reader(video, frame), *reader = *link;
    dc_demuxer *demuxer = video->demuxer;
    *link = reader ? reader->next_idle : NULL;
    video->demuxer = NULL;
    pthread_mutex_unlock(&video->lock);
    if (!reader)
        reader = dc_reader_new(&video->track, &video->index, dc_video_timeline(video), demuxer, video->fast);
    if (!reader) {
        dc_error_memory(err);
        return NULL;
    }
    reader->stays_ready = video->is_shared;
    reader->rules = &video->rules;
    reader->edited = is_edited(video) ? &video->edited : NULL;
    return reader;
}

void dc_video_return_reader(dc_video *video, dc_reader *reader)
{
    if (!reader)
        return;
    pthread_mutex_lock(&video->lock);
    reader->next_idle = video->idle;
    video->idle = reader;
    pthread_mutex_unlock(&video->lock);
}

static bool begin_streaming(dc_video *video, dc_error *err)
{
    if (video->walk)
        return true;
    if (video->scanned) {
        dc_demux_close(video->demuxer);
        if (!(video->demuxer = dc_demux_again(&video->track, err)))
            return false;
    }
    if (!(video->walk = malloc(sizeof *video->walk)))
        return dc_fail_memory(err);
    return dc_walk_open(video->walk, video->demuxer, &video->timeline, video->fast, err);
}

/* Edits need the index even so. The timeline grows all the same, as callers expect. */
static bool stream_edited(dc_video *video, const dc_frame **frame, dc_error *err)
{
    const dc_timeline *whole = &video->edited.timeline;
    int64_t next = video->streamer ? dc_timeline_count(&video->shown) : 0, upcoming[STREAMED_AHEAD];

    if (!index_edits(video, err))
        return false;
    if (!video->streamer && !(video->streamer = dc_video_borrow_reader(video, 0, err)))
        return false;
    video->shown = *whole;
    *frame = NULL;
    if (next == dc_timeline_count(whole))
        return true;
    video->shown.frames.count = (size_t)next + 1;
    video->shown.end = dc_timeline_ticks(whole, next + 1);
    video->shown.complete = false;
    int64_t count = DC_MIN(dc_timeline_count(whole) - next, STREAMED_AHEAD);
    for (int64_t i = 0; i < count; i++)
        upcoming[i] = next + i;
    return (*frame = dc_reader_get(video->streamer, next, upcoming, (size_t)count, err)) != NULL;
}

bool dc_video_stream(dc_video *video, const dc_frame **frame, dc_error *err)
{
    if (is_edited(video))
        return stream_edited(video, frame, err);
    if (!begin_streaming(video, err) || !dc_walk_next(video->walk, err))
        return false;
    video->walk->frame->opaque = &video->rules;
    *frame = video->timeline.complete ? NULL : video->walk->frame;
    return true;
}

/* The matrix takes stored x, y to a x + c y, b x + d y. An odd angle goes to the nearest right one. */
static int orientation_of(const int32_t matrix[9])
{
    int64_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    if (llabs(a) >= llabs(b))
        return (a < 0 ? DC_MIRROR_X : 0) | (d < 0 ? DC_MIRROR_Y : 0);
    return DC_TRANSPOSE | (b < 0 ? DC_MIRROR_X : 0) | (c < 0 ? DC_MIRROR_Y : 0);
}

static const char *or_unknown(const char *name)
{
    return name ? name : "unknown";
}

/* An MP4 is not probed, so its first frame tells what a parser would have. Few codecs can say that a frame is
 * progressive. */
static void describe_fields(const AVCodecParameters *codec, const AVFrame *first, dc_video_info *info)
{
    static const char *const names[] = {[AV_FIELD_PROGRESSIVE] = "progressive",
                                        [AV_FIELD_TT] = "tt",
                                        [AV_FIELD_BB] = "bb",
                                        [AV_FIELD_TB] = "tb",
                                        [AV_FIELD_BT] = "bt"};
    dc_field_order own = dc_av_field_order(first);
    enum AVFieldOrder order = codec->field_order;

    if (order == AV_FIELD_UNKNOWN && own)
        order = own == DC_TOP_FIRST ? AV_FIELD_TT : AV_FIELD_BB;
    if (order == AV_FIELD_UNKNOWN && DC_IS_ONE_OF(codec->codec_id, AV_CODEC_ID_H264, AV_CODEC_ID_MPEG2VIDEO))
        order = AV_FIELD_PROGRESSIVE;
    info->field_order = (size_t)order < DC_COUNT(names) ? names[order] : NULL;
    info->interlaced = own || order > AV_FIELD_PROGRESSIVE;
}

bool dc_video_describe(const dc_video *video, const dc_frame *first, dc_video_info *info, dc_error *err)
{
    const AVFrameSideData *own = dc_av.av_frame_get_side_data(first, AV_FRAME_DATA_DISPLAYMATRIX);

    if (!dc_frame_format(first, &info->format, err))
        return false;
    info->format.orientation = video->track.has_matrix ? orientation_of(video->track.matrix) : 0;
    if (!info->format.orientation && (own ? own->size : 0) >= sizeof video->track.matrix)
        info->format.orientation = orientation_of((const int32_t *)own->data);
    info->codec = dc_av.avcodec_get_name(video->track.codec->codec_id);
    info->matrix = or_unknown(dc_av.av_color_space_name(first->colorspace));
    info->range = or_unknown(dc_av.av_color_range_name(first->color_range));
    info->transfer = or_unknown(dc_av.av_color_transfer_name(first->color_trc));
    info->pixel_format = dc_av.av_pix_fmt_desc_get(first->format)->name;
    describe_fields(video->track.codec, first, info);
    info->primaries_number = (int)first->color_primaries;
    info->transfer_number = (int)first->color_trc;
    info->aspect = video->track.aspect;
    if (!dc_given(info->aspect) && first->sample_aspect_ratio.num > 0)
        info->aspect = dc_ratio_of(first->sample_aspect_ratio.num, first->sample_aspect_ratio.den);
    return true;
}
