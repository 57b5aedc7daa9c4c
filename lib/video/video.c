#include "video/video.h"

#include <pthread.h>
#include <stdlib.h>

#include "audio/samples.h"
#include "video/frame.h"
#include "video/reader.h"
#include "video/walk.h"

struct dc_video {
    dc_track track;
    bool fast, scanned, known_damaged;
    dc_index index;
    dc_timeline timeline;
    dc_walk *walk;
    dc_track audio_track;
    dc_audio *audio;

    pthread_mutex_t lock; /* for these two */
    dc_demuxer *demuxer;  /* the first, until a reader takes it over */
    dc_reader *idle;
};

dc_video *dc_video_open(dc_source *source, const dc_video_options *options, dc_error *err)
{
    dc_video *video = malloc(sizeof *video);
    if (!video) {
        dc_error_memory(err);
        return NULL;
    }
    *video = (dc_video){.track = {.source = source, .limits = options->limits, .damage = options->damage},
                        .known_damaged = options->known_damaged,
                        .fast = options->fast,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!(video->demuxer =
              dc_demux_first(&video->track, options->accepts_audio ? DC_WANT_EITHER : DC_WANT_VIDEO,
                             options->stream, err))) {
        dc_video_close(video);
        return NULL;
    }
    video->timeline.timebase = video->track.timebase;
    video->timeline.fps = video->track.fps;
    return video;
}

void dc_video_close(dc_video *video)
{
    if (!video)
        return;
    for (dc_reader *next; video->idle; video->idle = next) {
        next = video->idle->next_idle;
        dc_reader_free(video->idle);
    }
    if (video->walk)
        dc_walk_close(video->walk);
    free(video->walk);
    dc_demux_close(video->demuxer);
    dc_audio_close(video->audio);
    dc_track_free(&video->audio_track);
    dc_index_free(&video->index);
    dc_timeline_free(&video->timeline);
    dc_track_free(&video->track);
    free(video);
}

const dc_timeline *dc_video_timeline(const dc_video *video)
{
    return &video->timeline;
}

const char *dc_video_container(const dc_video *video)
{
    return video->track.container.format->name;
}

bool dc_video_has_frames(const dc_video *video)
{
    return !video->track.is_audio;
}

dc_audio *dc_video_audio(dc_video *video, int number, int rate, int channels, dc_error *err)
{
    dc_audio_setup setting = {rate, channels, {0}, NULL};
    dc_track *track = &video->track;
    dc_demuxer *demuxer = video->demuxer;

    if (track->is_audio && (number < 0 || number == track->number)) {
        video->demuxer = NULL;
        return video->audio = dc_audio_open(track, demuxer, &setting, err);
    }
    if (!track->is_audio) {
        setting.video = &video->timeline;
        setting.zero = dc_ratio_mul(dc_whole(video->timeline.frames.at[0].pts), video->timeline.timebase);
    }
    video->audio_track = (dc_track){.source = track->source,
                                    .limits = track->limits,
                                    .damage = track->damage,
                                    .beside = track->is_audio ? NULL : track};
    demuxer = dc_demux_first(&video->audio_track, DC_WANT_AUDIO, number, err);
    return video->audio = demuxer ? dc_audio_open(&video->audio_track, demuxer, &setting, err) : NULL;
}

bool dc_video_scans_quickly(const dc_video *video)
{
    const dc_source *source = video->track.source;
    return dc_track_has(&video->track, DC_EXACT_INDEX) ||
           (!source->remote && source->size < 64 * (int64_t)DC_MIB);
}

bool dc_video_scan(dc_video *video, dc_error *err)
{
    if (video->scanned)
        return true;
    video->scanned = true;
    return dc_index_scan(&video->index, video->demuxer, video->known_damaged, &video->timeline, err);
}

bool dc_video_index(dc_video *video, dc_error *err)
{
    if (!dc_video_scan(video, err))
        return false;
    return video->timeline.complete || dc_index_decode(&video->index, &video->track, &video->timeline, err);
}

int64_t dc_video_start_of(const dc_video *video, int64_t frame)
{
    return video->index.frames.at[frame].start;
}

int64_t dc_video_distance_of(const dc_video *video, int64_t frame)
{
    return video->index.frames.at[frame].packet - video->index.frames.at[frame].start + 1;
}

dc_reader *dc_video_borrow_reader(dc_video *video, dc_error *err)
{
    pthread_mutex_lock(&video->lock);
    dc_reader *reader = video->idle;
    dc_demuxer *demuxer = video->demuxer;
    video->idle = reader ? reader->next_idle : NULL;
    video->demuxer = NULL;
    pthread_mutex_unlock(&video->lock);
    if (!reader)
        reader = dc_reader_new(&video->track, &video->index, &video->timeline, demuxer, video->fast);
    if (!reader)
        dc_error_memory(err);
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

bool dc_video_stream(dc_video *video, const dc_frame **frame, dc_error *err)
{
    if (!begin_streaming(video, err) || !dc_walk_next(video->walk, err))
        return false;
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
    info->primaries_number = (int)first->color_primaries;
    info->transfer_number = (int)first->color_trc;
    info->aspect = video->track.aspect;
    if (!dc_given(info->aspect) && first->sample_aspect_ratio.num > 0)
        info->aspect = dc_ratio_of(first->sample_aspect_ratio.num, first->sample_aspect_ratio.den);
    return true;
}
