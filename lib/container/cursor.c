#include "container/cursor.h"

#define NEAR 16    /* packets that are cheaper to read through than to seek over */
#define ATTEMPTS 3 /* at seeking, each from an earlier keyframe */
#define SETTLING 8 /* packets after a seek that may be partial or have no position */

/* Packets of audio share a page or a laced block, and so a position; at a constant rate, a size too. */
static bool has_twin(const dc_packet_list *packets, int64_t number)
{
    const dc_packet_entry *entries = packets->at;
    int64_t pos = entries[number].pos, other = number;

    while (other > 0 && entries[other - 1].pos == pos)
        other--;
    for (; other < (int64_t)packets->count && entries[other].pos == pos; other++)
        if (other != number && entries[other].size == entries[number].size)
            return true;
    return false;
}

static bool is_entry(const dc_cursor *c, int64_t number)
{
    const dc_packet_entry *entry = &c->packets->at[number];
    if (entry->pos != c->packet->pos || entry->size != c->packet->size)
        return false;
    if (c->track->is_audio && has_twin(c->packets, number))
        return entry->pts == c->packet->pts && entry->pts != AV_NOPTS_VALUE;
    /* An edit list can play one packet twice. Elsewhere timestamps may come out differently after a seek. */
    if (dc_track_has(c->track, DC_EXACT_INDEX))
        return entry->pts == c->packet->pts;
    return true;
}

/* Finds the packet just read in the index, at or before `target`. */
static bool recognise(dc_cursor *c, int64_t target)
{
    for (int64_t number = c->packet->pos >= 0 ? target : -1; number >= 0; number--) {
        if (is_entry(c, number)) {
            c->next = number + 1;
            return true;
        }
    }
    return false;
}

static int64_t key_before(const dc_packet_list *packets, int64_t number)
{
    while (--number > 0 && !packets->at[number].key)
        continue;
    return number;
}

static bool try_seek(dc_cursor *c, const dc_packet_entry *aim, int64_t target)
{
    dc_error ignored;
    bool got;

    if (!dc_demux_seek(c->demuxer, aim->pos, aim->pts, aim->dts))
        return false;
    for (int i = 0; i < SETTLING; i++) {
        if (!dc_demux_read(c->demuxer, c->packet, &got, &ignored))
            break;
        if (!got)
            break;
        if (recognise(c, target))
            return true;
    }
    return false;
}

/* On success a packet at or before `target` has just been read. */
static bool seek(dc_cursor *c, int64_t target)
{
    int64_t aim = target;

    c->next = -1;
    for (int attempt = 0; attempt < ATTEMPTS && aim >= 0; attempt++, aim = key_before(c->packets, aim))
        if (try_seek(c, &c->packets->at[aim], target))
            return true;
    c->seeks_fail |= aim >= 0;
    return false;
}

static bool reopen(dc_cursor *c, dc_error *err)
{
    dc_demux_close(c->demuxer);
    c->demuxer = dc_demux_again(c->track, err);
    c->next = c->demuxer ? 0 : -1;
    return c->demuxer != NULL;
}

static bool may_seek(const dc_cursor *c)
{
    if (c->seeks_fail || c->in_order)
        return false;
    return dc_demux_can_seek(c->track);
}

/* Leaves the demuxer where reading on will come to packet `number`, or has just done so. */
static bool approach(dc_cursor *c, int64_t number, dc_error *err)
{
    if (!c->demuxer && !reopen(c, err))
        return false;
    int64_t reach = may_seek(c) ? NEAR : number;
    if (dc_in_range(c->next, DC_MAX(number - reach, 0), number))
        return true;
    if (may_seek(c) && seek(c, number))
        return true;
    return reopen(c, err);
}

bool dc_cursor_read(dc_cursor *c, int64_t number, dc_error *err)
{
    bool got = true;

    if (!c->packet)
        c->packet = dc_av.av_packet_alloc();
    if (!c->packet)
        return dc_fail_memory(err);
    if (!approach(c, number, err))
        return false;
    for (; got && c->next <= number; c->next++) {
        if (!dc_demux_read(c->demuxer, c->packet, &got, err)) {
            c->next = -1;
            return false;
        }
    }
    if (got && c->packet->size == c->packets->at[number].size)
        return true;
    c->next = -1;
    if (c->seeks_fail)
        return dc_fail(err, DC_DAMAGED, "it changed while it was being read");
    c->seeks_fail = true; /* counting on from a seek went astray; counting from the start cannot */
    return dc_cursor_read(c, number, err);
}

void dc_cursor_close(dc_cursor *cursor)
{
    dc_demux_close(cursor->demuxer);
    dc_av.av_packet_free(&cursor->packet);
}
