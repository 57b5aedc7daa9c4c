#include "video/walk.h"

#include <inttypes.h>

#include "video/rate.h"

_Static_assert(AV_NOPTS_VALUE == DC_NO_TIMESTAMP, "timestamps pass unchanged");

#define LONGEST_REORDERING 32

#define SENT(walk, number) (&(walk)->sent[(number) % DC_WALK_MEMORY])

bool dc_walk_open(dc_walk *walk, dc_demuxer *demuxer, dc_timeline *timeline, bool fast, dc_error *err)
{
    *walk = (dc_walk){.demuxer = demuxer,
                      .timeline = timeline,
                      .packet = dc_av.av_packet_alloc(),
                      .frame = dc_av.av_frame_alloc(),
                      .first_key = -1,
                      .latest_pts = AV_NOPTS_VALUE,
                      .latest_dts = AV_NOPTS_VALUE};
    if (!walk->packet || !walk->frame)
        return dc_fail_memory(err);
    if (!dc_sniffer_open(&walk->head, demuxer->track->codec, err))
        return false;
    if (!dc_decoder_open(&walk->decoder, demuxer->track, 0, fast, err))
        return false;
    if (demuxer->track->damage)
        dc_decoder_clear_pictures(&walk->decoder);
    return true;
}

void dc_walk_close(dc_walk *walk)
{
    dc_decoder_close(&walk->decoder);
    dc_sniffer_close(&walk->head);
    dc_av.av_packet_free(&walk->packet);
    dc_av.av_frame_free(&walk->frame);
}

bool dc_fail_at_frame(const dc_error *damage, const dc_timeline *timeline, int64_t frame, dc_error *err)
{
    *err = *damage;
    if (damage->fault != DC_DAMAGED)
        return false;
    double seconds = dc_ratio_value(dc_timeline_seconds(timeline, frame));
    dc_at_time(err, seconds);
    return dc_context(err, "damaged near frame %" PRId64 " (%.3f s)", frame, seconds);
}

/* Notes what the frame of the packet just read will need. */
static void remember(dc_walk *walk, const AVPacket *packet)
{
    dc_sent_packet *entry = SENT(walk, walk->packets - 1);

    *entry = (dc_sent_packet){.pts = packet->pts,
                              .duration = packet->duration,
                              .key = packet->flags & AV_PKT_FLAG_KEY,
                              .hidden = packet->flags & AV_PKT_FLAG_DISCARD,
                              .pending = true};
    walk->timestamps_reordered |= packet->pts == AV_NOPTS_VALUE;
    walk->timestamps_reordered |= packet->pts < walk->latest_pts && !entry->key;
    walk->latest_pts = packet->pts;
    walk->latest_dts = packet->dts;
    walk->has_placeholders |= dc_is_placeholder(walk->head.codec, packet->size);
    if (walk->packets - 1 - walk->first_key <= DC_MIN(walk->head.leading + 1, LONGEST_REORDERING))
        dc_sniff(&walk->head, packet->data, packet->size, entry->key);
}

/* Packets before the first keyframe are never sent: what a decoder makes of them is not the video. */
static bool feed(dc_walk *walk, dc_error *err)
{
    AVPacket *packet = walk->packet;
    bool got;

    do {
        if (!dc_demux_read(walk->demuxer, packet, &got, err))
            return false;
        if (!got)
            break;
        if (walk->first_key < 0 && packet->flags & AV_PKT_FLAG_KEY) {
            walk->first_key = walk->packets;
            walk->first_pts = packet->pts;
        }
        walk->packets++;
    } while (walk->first_key < 0);
    if (got)
        remember(walk, packet);
    walk->draining = !got;
    dc_decoder_send(&walk->decoder, got ? packet : NULL, walk->packets - 1, false);
    return true;
}

/* AVI, and files copied from a raw stream, timestamp their packets in the order of decoding. A B-frame then
 * takes the earliest timestamp that is still waiting, and leaves its own in that one's place. */
static void take_earliest_timestamp(dc_walk *walk, int64_t number)
{
    int64_t *own = &SENT(walk, number)->pts, *earliest = own,
            oldest = DC_MAX(walk->first_key, number - LONGEST_REORDERING);
    for (int64_t i = number - 1; i >= oldest; i--) {
        if (SENT(walk, i)->pending && SENT(walk, i)->pts < *earliest)
            earliest = &SENT(walk, i)->pts;
        if (SENT(walk, i)->key)
            break;
    }
    int64_t timestamp = *earliest;
    *earliest = *own;
    *own = timestamp;
}

/* Leading pictures that could not be decoded would have used up the earliest timestamps. */
static void pass_over_leading(dc_walk *walk)
{
    for (int64_t i = walk->first_key + 1; i <= walk->first_key + walk->head.leading; i++) {
        SENT(walk, walk->first_key)->pts = SENT(walk, i)->pts;
        SENT(walk, i)->pending = false;
    }
}

/* The pictures that follow the first keyframe but are shown before it lean on frames that are not there. */
static bool is_excused(const dc_walk *walk)
{
    int64_t number = walk->decoder.damaged_packet, pts = SENT(walk, number)->pts;
    int64_t after = number - walk->first_key;

    if (walk->decoder.damage.fault != DC_DAMAGED || !dc_in_range(after, 1, LONGEST_REORDERING - 1))
        return false;
    return after <= walk->head.leading || (pts != AV_NOPTS_VALUE && pts < walk->first_pts);
}

/* An AVI's frame is due when the packet that lets it out is. With B-frames that is a later one than the frame
 * has its timestamp from, so a gap of dropped frames shows there first. Xvid's placeholders make up for this.
 */
static int64_t allow_for_lag(dc_walk *walk, int64_t pts)
{
    const dc_timeline *timeline = walk->timeline;
    int64_t lag = walk->packets - 1 - walk->first_key - dc_timeline_count(timeline);

    if (walk->demuxer->track->container.type != &dc_avi || walk->timestamps_reordered)
        return pts;
    walk->has_b_frames |= walk->frame->pict_type == AV_PICTURE_TYPE_B;
    if (!timeline->frames.count) {
        walk->lag_packets = lag;
        walk->lag_ticks = walk->latest_dts - pts;
        return pts;
    }
    if (!walk->has_b_frames || walk->has_placeholders)
        return pts;
    if (lag == walk->lag_packets && !walk->draining)
        pts = DC_MAX(pts, walk->latest_dts - walk->lag_ticks);
    return pts > timeline->frames.at[timeline->frames.count - 1].pts ? pts : DC_NO_TIMESTAMP;
}

/* Around damage a decoder may show a frame late. Taken for a restart of the timestamps, it would delay all
 * that follow, so it shares the time of the frame before. */
static int64_t keep_in_order(const dc_walk *walk, int64_t pts)
{
    const dc_timeline *timeline = walk->timeline;
    if (!dc_track_is_salvaged(walk->demuxer->track) || !timeline->frames.count)
        return pts;
    int64_t last = timeline->frames.at[timeline->frames.count - 1].pts;
    double frames_late =
        ((double)last - (double)pts) * dc_ratio_value(dc_ratio_mul(timeline->timebase, timeline->fps));
    if (pts == DC_NO_TIMESTAMP)
        return pts;
    return frames_late > 0 && frames_late < LONGEST_REORDERING ? last : pts;
}

/* Of the first frame to come out of a packet. */
static int64_t timestamp_of(dc_walk *walk, dc_sent_packet *entry)
{
    bool is_first = !walk->timeline->frames.count;

    if (!walk->timestamps_reordered) {
        if (walk->frame->pict_type == AV_PICTURE_TYPE_B)
            take_earliest_timestamp(walk, walk->frame->pts);
        if (is_first && walk->frame->pts == walk->first_key)
            pass_over_leading(walk);
    }
    /* With no timestamp before it to count from, a frame is due when the packet that let it out is decoded.
     */
    if (is_first && entry->pts == AV_NOPTS_VALUE)
        entry->pts = walk->latest_dts;
    return keep_in_order(walk, allow_for_lag(walk, entry->pts));
}

static bool add_frame(dc_walk *walk, dc_error *err)
{
    dc_sent_packet *entry = SENT(walk, walk->frame->pts);
    bool key = entry->key && entry->pending;
    int64_t pts = entry->pending ? timestamp_of(walk, entry) : DC_NO_TIMESTAMP;

    entry->pending = false;
    if (dc_timeline_add(walk->timeline, pts, entry->duration, key, err))
        return true;
    return dc_salvage(err, walk->demuxer->track->damage) &&
           dc_timeline_add(walk->timeline, DC_NO_TIMESTAMP, 0, key, err);
}

/* Whether to go on after what the decoder has complained of, if anything. */
static bool weigh_message(const dc_walk *walk, dc_error *err)
{
    if (!walk->decoder.damage.fault || is_excused(walk))
        return true;
    dc_fail_at_frame(&walk->decoder.damage, walk->timeline, dc_timeline_count(walk->timeline), err);
    return dc_salvage(err, walk->demuxer->track->damage);
}

bool dc_walk_next(dc_walk *walk, dc_error *err)
{
    for (;;) {
        dc_decoding state = dc_decoder_receive(&walk->decoder, walk->frame);
        if (!weigh_message(walk, err))
            return false;
        walk->decoder.damage.fault = DC_OK;
        if (state == DC_DRAINED)
            break;
        if (state == DC_NEEDS_PACKET && !feed(walk, err))
            return false;
        if (state != DC_GOT_FRAME)
            continue;
        if (!SENT(walk, walk->frame->pts)->hidden)
            return add_frame(walk, err);
        SENT(walk, walk->frame->pts)->pending = false;
    }
    walk->timeline->complete = true;
    if (walk->timeline->frames.count)
        return dc_complete_timeline(walk->timeline, walk->demuxer->track, err);
    if (dc_track_is_salvaged(walk->demuxer->track)) {
        *err = *walk->demuxer->track->damage;
        return false;
    }
    if (walk->packets && walk->first_key < 0)
        return dc_fail(err, DC_DAMAGED, "its video has no keyframe to start from");
    return dc_fail(err, DC_DAMAGED, "its video has no frames");
}
