#include "video/reader.h"

#include <stdlib.h>

#include "video/video.h"
#include "video/walk.h"

#define EDITED_HORIZON 64 /* upcoming frames; a decoder is never so far ahead */

typedef struct {
    int64_t frame;
    const int64_t *upcoming; /* in order */
    size_t count;
    int64_t asked; /* the frame's number for the caller */
} request;

typedef enum { FOUND, MISSING, SUSPECT, FAILED } outcome;

dc_reader *dc_reader_new(const dc_track *track, const dc_index *index, const dc_timeline *timeline,
                         dc_demuxer *demuxer, bool fast)
{
    dc_reader *reader = malloc(sizeof *reader);
    AVFrame *frame = dc_av.av_frame_alloc();
    if (!reader || !frame) {
        free(reader);
        dc_av.av_frame_free(&frame);
        dc_demux_close(demuxer);
        return NULL;
    }
    *reader =
        (dc_reader){.timeline = timeline,
                    .index = index,
                    .cursor = {track, &index->packets, demuxer, .next = -1, .in_order = index->sequential},
                    .fast = fast,
                    .can_skip = !index->sequential && dc_codec_can_skip(track->codec),
                    .from_start = index->sequential,
                    .frame = frame,
                    .held = -1};
    return reader;
}

void dc_reader_free(dc_reader *reader)
{
    dc_decoder_close(&reader->decoder);
    dc_cursor_close(&reader->cursor);
    dc_recap_free(&reader->recap);
    free(reader->upcoming.at);
    dc_av.av_frame_free(&reader->frame);
    free(reader);
}

static const dc_packet_entry *packet_at(const dc_reader *r, int64_t number)
{
    return &r->index->packets.at[number];
}

static int64_t packet_of(const dc_reader *r, int64_t frame)
{
    return r->index->frames.at[frame].packet;
}

static int64_t start_of(const dc_reader *r, int64_t frame)
{
    return r->from_start ? r->index->first_key : r->index->frames.at[frame].start;
}

static int64_t key_at_or_before(const dc_reader *r, int64_t number)
{
    while (number > r->index->first_key && !packet_at(r, number)->key)
        number--;
    return number;
}

/* A decoder keeps parameter sets through a flush, so one that is sent back to an earlier stretch starts
 * afresh. */
static bool begin(dc_reader *r, int64_t start, int64_t trusted_from, dc_error *err)
{
    if (start < r->next_packet || r->from_start)
        dc_decoder_close(&r->decoder);
    r->known = r->decoder.context ? r->next_packet : 0;
    r->running = false;
    if (r->decoder.context)
        dc_decoder_flush(&r->decoder);
    else if (!dc_decoder_open(&r->decoder, r->cursor.track, r->index->delay, r->fast, err))
        return false;
    if (r->index->salvaged)
        dc_decoder_clear_pictures(&r->decoder);
    r->running = true;
    r->draining = false;
    r->confirmed = start == r->index->first_key;
    r->start = r->next_packet = start;
    r->trusted_from = trusted_from;
    r->last_shown = -1;
    r->damage.fault = DC_OK;
    return true;
}

/* Whether the next packet leads to a wanted frame sooner than a seek would. If not, the decoder is drained,
 * which spares it the packets that it would otherwise need before letting its frames go. */
static bool needs_next_packet(const dc_reader *r, const request *want)
{
    if (r->damage.fault || r->next_packet == (int64_t)r->index->packets.count)
        return false;
    if (r->from_start || packet_of(r, want->frame) >= r->next_packet)
        return true;
    size_t i = 0;
    for (; i < want->count && start_of(r, want->upcoming[i]) <= r->next_packet; i++)
        if (packet_of(r, want->upcoming[i]) >= r->next_packet)
            return true;
    return r->stays_ready && i == want->count;
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static bool is_wanted(const dc_reader *r, const request *want, int64_t frame)
{
    int64_t last = want->count ? want->upcoming[want->count - 1] : want->frame;
    /* To go back for it later would cost a decode of all that leads to it. */
    if ((r->from_start || r->stays_ready) && frame > last)
        return true;
    if (frame == want->frame)
        return true;
    return want->count && bsearch(&frame, want->upcoming, want->count, sizeof frame, by_value);
}

static bool feed(dc_reader *r, const request *want, dc_error *err)
{
    r->draining = !needs_next_packet(r, want);
    if (r->draining) {
        dc_decoder_send(&r->decoder, NULL, 0, false);
        return true;
    }
    int64_t number = r->next_packet++;
    if (!dc_cursor_read(&r->cursor, number, err))
        return false;
    AVPacket *packet = r->cursor.packet;
    if (number > r->start)
        dc_decoder_send(&r->decoder, packet, number,
                        r->can_skip && !is_wanted(r, want, packet_at(r, number)->frame));
    else if (dc_recap_make(&r->recap, r->cursor.track, r->index, r->known, number, packet, err))
        dc_decoder_resume(&r->decoder, &r->recap.headers, packet, number);
    else
        return false;
    return true;
}

/* Deals with what the decoder has complained of. False if the seek may be to blame rather than the file. */
static bool weigh_message(dc_reader *r)
{
    dc_error message = r->decoder.damage;
    int64_t packet = DC_MAX(r->decoder.damaged_packet, r->start);
    bool in_first_group = key_at_or_before(r, packet) == r->start;

    r->decoder.damage.fault = DC_OK;
    if (message.fault == DC_DAMAGED) {
        if (r->index->salvaged || packet < r->trusted_from)
            return true;
        if (in_first_group && packet_at(r, packet)->leading)
            return true;
        if (in_first_group && r->start > r->index->first_key)
            return false;
    }
    if (!r->damage.fault || packet < r->damaged_packet) {
        r->damage = message;
        r->damaged_packet = packet;
    }
    return true;
}

/* The index of the frame that has just come out, or -1 if it is not one that is shown. */
static int64_t identify(dc_reader *r)
{
    const dc_packet_entry *entry = packet_at(r, r->frame->pts);
    r->confirmed |= r->frame->pts == r->start && !dc_is_predicted(r->frame);
    if (r->index->sequential)
        return entry->hidden ? -1 : r->last_shown + 1;
    return entry->frame;
}

static bool is_spoiled(const dc_reader *r, int64_t frame)
{
    return r->damage.fault && dc_in_range(r->damaged_packet, start_of(r, frame), packet_of(r, frame));
}

/* `frame` is the media's, or -1. An edit list may show it anywhere or nowhere, so the request stands for it.
 */
static outcome fail_at(const dc_reader *r, const dc_error *damage, int64_t frame, const request *want,
                       dc_error *err)
{
    dc_fail_at_frame(damage, r->timeline, frame < 0 || r->edited ? want->asked : frame, err);
    return FAILED;
}

static outcome decode_until(dc_reader *r, const request *want, dc_error *err)
{
    for (;;) {
        dc_decoding state = dc_decoder_receive(&r->decoder, r->frame);
        if (r->decoder.damage.fault && !weigh_message(r))
            return SUSPECT;
        if (is_spoiled(r, want->frame))
            return fail_at(r, &r->damage, packet_at(r, r->damaged_packet)->frame, want, err);
        if (state != DC_GOT_FRAME) {
            if (state == DC_DRAINED || r->draining)
                return MISSING;
            if (!feed(r, want, err))
                return FAILED;
            continue;
        }
        int64_t shown = identify(r);
        r->last_shown = DC_MAX(r->last_shown, shown);
        if (shown >= want->frame)
            return shown == want->frame && r->confirmed ? FOUND : MISSING;
    }
}

static bool can_continue(const dc_reader *r, int64_t frame)
{
    if (!r->running || frame <= r->last_shown)
        return false;
    if (!dc_in_range(start_of(r, frame), r->start, r->next_packet))
        return false;
    if (packet_of(r, frame) < r->next_packet)
        return true;
    return r->damage.fault ? is_spoiled(r, frame) : !r->draining;
}

bool dc_reader_leads_to(const dc_reader *r, int64_t frame)
{
    return r->held == frame || can_continue(r, frame);
}

static outcome decode_from(dc_reader *r, int64_t start, int64_t trusted_from, const request *want,
                           dc_error *err)
{
    return begin(r, start, trusted_from, err) ? decode_until(r, want, err) : FAILED;
}

static outcome fetch(dc_reader *r, const request *want, dc_error *err)
{
    int64_t start = start_of(r, want->frame), first = r->index->first_key;
    outcome result = can_continue(r, want->frame) ? decode_until(r, want, err) : MISSING;

    if (result == MISSING) /* also if it was skipped before anyone knew that it would be wanted */
        result = decode_from(r, start, start, want, err);
    if (result == SUSPECT) { /* with the group before decoded too, a complaint that remains is the file's */
        dc_recap_try_harder(&r->recap);
        result = decode_from(r, key_at_or_before(r, r->start - 1), r->start, want, err);
    }
    if (DC_IS_ONE_OF(result, MISSING, SUSPECT) && (r->start > first || r->can_skip)) {
        r->can_skip &= r->start > first;
        r->from_start = true;
        result = decode_from(r, first, first, want, err);
    }
    if (DC_IS_ONE_OF(result, FOUND, FAILED))
        return result;
    dc_error lost;
    dc_error_set(&lost, DC_DAMAGED,
                 "the decoder does not give the frames that the container lists, in that order");
    return fail_at(r, &lost, -1, want, err);
}

/* Puts a request in the media's numbers. It looks no further than the next cut. */
static bool follow_edits(dc_reader *r, request *want)
{
    const dc_shown_frame *shown = r->edited->frames.at;
    int32_t run = shown[want->frame].run;

    want->frame = shown[want->frame].frame;
    r->upcoming.count = 0;
    for (size_t i = 0; i < DC_MIN(want->count, EDITED_HORIZON) && shown[want->upcoming[i]].run == run; i++)
        if (!DC_PUSH(&r->upcoming, shown[want->upcoming[i]].frame))
            return false;
    want->upcoming = r->upcoming.at;
    want->count = r->upcoming.count;
    return true;
}

const dc_frame *dc_reader_get(dc_reader *r, int64_t frame, const int64_t *upcoming, size_t count,
                              dc_error *err)
{
    request want = {frame, upcoming, count, frame};

    if (r->edited && !follow_edits(r, &want)) {
        dc_error_memory(err);
        return NULL;
    }
    if (r->held == want.frame)
        return r->frame;
    r->held = -1;
    if (fetch(r, &want, err) != FOUND) {
        r->running = false;
        return NULL;
    }
    r->held = want.frame;
    r->frame->opaque = r->rules;
    return r->frame;
}
