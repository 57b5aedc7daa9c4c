#include "transcode/transcode.h"

#include <math.h>
#include <string.h>

#define CHUNK_FRAMES 250
#define HELD_BYTES (64 * DC_MIB) /* of frames that are not compressed, in a chunk */
#define LEAST_HELD 8

bool dc_transcoding_finish(dc_transcoding *o, dc_error *err)
{
    dc_pixel_options *pixels = &o->pixels;
    bool is_exact = o->encoding.codec == DC_FFV1;

    if (!dc_pixel_options_suit_files(pixels, err))
        return false;
    if (dc_dtype_class(pixels->type) == 'f' || pixels->layout != DC_HWC || pixels->color == DC_COLOR_BGR)
        return dc_fail(err, DC_INVALID,
                       "a video cannot hold floats, planes or BGR, so give --preset, --mean, --std, --scale, "
                       "--layout and the like when it is read");
    if (!is_exact && (pixels->type == DC_U16 || pixels->color == DC_COLOR_RGBA))
        return dc_fail(err, DC_INVALID, "only --codec ffv1 holds 16 bits or alpha");
    if (!pixels->has_color)
        pixels->color = is_exact && !pixels->has_background ? DC_COLOR_KEEP : DC_COLOR_RGB;
    o->audio.wanted = o->encoding.audio_codec && !o->no_audio && !dc_given(o->rate);
    return true;
}

const char *dc_loss_text(unsigned loss)
{
    if (loss == DC_CUT_ODD)
        return "4:2:0 needs even sides, so the last row or column of an odd one is dropped";
    if (loss == DC_CLIPPED)
        return "samples beyond -1 and 1 are clipped";
    return "its audio is left out, since the file's first input has none";
}

void dc_transcoder_close(dc_transcoder *t)
{
    dc_muxer_close(t->muxer);
    t->muxer = NULL;
}

/* The first input to get this far settles a joined file, so any other waits its turn to find out. */
bool dc_transcoder_settle(dc_transcoder *t, const dc_streams *own, dc_error *err)
{
    if (t->joined && !t->joined->is_settled)
        dc_job_join(t->job);
    if (!t->joined || !t->joined->is_settled) {
        t->streams = *own;
        return true;
    }
    t->streams = t->joined->streams;
    return dc_transcoder_suits(t, own, err);
}

bool dc_transcoder_suits(dc_transcoder *t, const dc_streams *own, dc_error *err)
{
    const dc_format *first = &t->streams.picture;

    if (own->has_video != t->streams.has_video)
        return dc_fail(err, DC_INVALID,
                       "one file cannot join video and audio alone; put {stem} in -o, for a file each");
    if (own->picture.width != first->width || own->picture.height != first->height)
        return dc_fail(
            err, DC_INVALID,
            "its frames are %dx%d, and those before them in the file %dx%d; give --width and --height",
            own->picture.width, own->picture.height, first->width, first->height);
    t->losses |= own->has_audio && !t->streams.has_audio ? DC_LOST_AUDIO : 0;
    return true;
}

static bool keeps_to(dc_ratio rate, size_t frames, double seconds)
{
    return rate.num > 0 && fabs((double)frames / dc_ratio_value(rate) - seconds) <= DC_TIME_ROUNDING;
}

dc_ratio dc_rate_of(size_t frames, double seconds, dc_ratio likely)
{
    if (!frames || keeps_to(likely, frames, seconds))
        return likely;
    double rate = fmin((double)frames / seconds, 1e5);
    dc_ratio whole = dc_whole(DC_MAX(llround(rate), 1)),
             ntsc = dc_ratio_of((dc_wide)DC_MAX(llround(rate * 1.001), 1) * 1000, 1001);
    dc_ratio nearer = fabs(dc_ratio_value(whole) - rate) <= fabs(dc_ratio_value(ntsc) - rate) ? whole : ntsc;
    return keeps_to(nearer, frames, seconds) ? nearer : dc_ratio_of(DC_MAX(llround(rate * 1000), 1), 1000);
}

size_t dc_chunk_frames(const dc_transcoder *t, bool held)
{
    size_t gop = (size_t)t->options->encoding.gop, most = DC_MAX(CHUNK_FRAMES, gop);

    if (held || t->options->encoding.codec >= DC_FFV1)
        most = DC_CLAMP(HELD_BYTES / dc_planes_bytes(&t->streams.picture), LEAST_HELD, most);
    return most < gop ? most : most / gop * gop;
}

void *dc_parcel_take(dc_parcel *parcel, size_t bytes, dc_error *err)
{
    void *room = dc_arena_take(&parcel->item->record.arena, bytes);

    if (!room)
        dc_error_memory(err);
    return room;
}

dc_parcel *dc_transcoder_parcel(dc_transcoder *t, size_t frames, dc_error *err)
{
    dc_item *item = dc_task_item(t->task, DC_ITEM_BYTES, err);
    dc_parcel *parcel =
        item ? dc_parcel_take(&(dc_parcel){.item = item}, sizeof *parcel + (frames + 1) * sizeof(double), err)
             : NULL;

    if (!parcel) {
        dc_task_discard(t->task, item);
        return NULL;
    }
    *parcel = (dc_parcel){{.times = (double *)(parcel + 1), .packets = &item->bytes},
                          .encoding = &t->options->encoding,
                          .item = item};
    item->naming = t->naming;
    return item->payload = parcel;
}

static void encode_job(dc_job *job, void *argument)
{
    dc_parcel *parcel = argument;
    dc_task *task = parcel->item->task;
    dc_error err;

    if (!dc_task_alive(job, task, &err) || !parcel->encode(job, parcel, &err))
        dc_task_report(job, task, DC_ITEM_FAILURE, &err);
    if (parcel->media)
        dc_media_release(parcel->media);
}

/* Packets are taken to be a twentieth of their frames. */
static size_t weigh(const dc_parcel *parcel)
{
    const dc_chunk *chunk = &parcel->chunk;
    size_t pixels = chunk->frames ? chunk->frames * dc_planes_bytes(&parcel->streams.picture) : 0;
    size_t packets = parcel->encoding->codec >= DC_FFV1 ? pixels : pixels / 20;

    return packets + (parcel->planes ? pixels : 0) + chunk->rows * (size_t)chunk->channels * sizeof(float);
}

static bool emit_parcel(dc_transcoder *t, dc_parcel *parcel, dc_error *err)
{
    size_t bytes = weigh(parcel);

    if (!dc_task_reserve(t->job, t->task, bytes, err)) {
        dc_task_discard(t->task, parcel->item);
        return false;
    }
    if (parcel->media)
        dc_media_hold(parcel->media);
    if (parcel->chunk.frames)
        dc_job_spawn(t->job, encode_job, parcel);
    dc_job_emit(t->job, &parcel->item->link, bytes);
    return true;
}

static bool add_to_file(dc_transcoder *t, dc_parcel *parcel, dc_error *err)
{
    if (!t->muxer && !(t->muxer = dc_muxer_open(parcel->encoding, &t->streams,
                                                (dc_mux_target){t->file, .can_seek = true}, err)))
        return false;
    if (parcel->chunk.frames && !parcel->encode(t->job, parcel, err))
        return false;
    if (!dc_muxer_put(t->muxer, &parcel->chunk, err) || (parcel->ends && !dc_muxer_finish(t->muxer, err)))
        return false;
    t->losses |= dc_muxer_has_clipped(t->muxer) ? DC_CLIPPED : 0;
    if (parcel->ends)
        dc_transcoder_close(t);
    return dc_limit_member(dc_task_limits(t->task), t->file->size, err);
}

bool dc_transcoder_send(dc_transcoder *t, dc_parcel *parcel, bool ends, dc_error *err)
{
    parcel->streams = t->streams;
    parcel->losses = t->losses;
    parcel->chunk.begins = !t->has_begun;
    parcel->ends = ends;
    t->has_begun = !ends;
    if (t->joined && !t->joined->is_settled) {
        t->joined->streams = t->streams;
        t->joined->is_settled = true;
    }
    if (!t->file)
        return emit_parcel(t, parcel, err);
    bool ok = add_to_file(t, parcel, err);
    dc_task_discard(t->task, parcel->item);
    return ok;
}
