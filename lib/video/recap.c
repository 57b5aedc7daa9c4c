#include "video/recap.h"

#include "base/size.h"

#define USUAL_HEAD 1024 /* bytes */
#define SMALL_FILE (64 * DC_MIB)

static bool is_unread(const dc_track *track)
{
    return dc_track_has(track, DC_EXACT_INDEX) && dc_codec_has_units(track->codec->codec_id);
}

/* Reads more until the picture is reached. */
static bool look_at(dc_recap *recap, const dc_track *track, const dc_packet_entry *entry, int64_t number,
                    dc_error *err)
{
    for (size_t most = USUAL_HEAD;; most *= 8) {
        size_t size = DC_MIN(most, (size_t)entry->size);
        uint8_t *bytes = dc_buffer_scratch(&recap->head, size);
        if (!bytes)
            return dc_fail_memory(err);
        if (!dc_source_need(track->source, entry->pos, bytes, size, "a packet", err))
            return false;
        dc_units units = dc_units_of(track->codec, bytes, size), rest = units;
        for (dc_unit unit; dc_next_unit(&rest, &unit);)
            continue;
        if (rest.at_picture || size == (size_t)entry->size)
            return dc_setup_add(&recap->log, units, number, err);
    }
}

static bool looks_at_keyframes(const dc_recap *recap, const dc_track *track, dc_units own)
{
    const dc_source *source = track->source;

    if (recap->is_thorough)
        return true;
    if (own.codec == AV_CODEC_ID_MJPEG || dc_units_have_sequence(own))
        return false;
    return recap->log.has_sequence || (!source->remote && source->size < (int64_t)SMALL_FILE);
}

static bool look_until(dc_recap *recap, const dc_track *track, const dc_index *index, int64_t end,
                       dc_units own, dc_error *err)
{
    const dc_packet_entry *packets = index->packets.at;
    bool looks_at_all = recap->is_thorough && !track->source->remote;

    if (!recap->looked_until) {
        if (!look_at(recap, track, &packets[index->first_key], index->first_key, err))
            return false;
        recap->looked_until = index->first_key + 1;
    }
    if (!looks_at_keyframes(recap, track, own))
        return true;
    for (; recap->looked_until < end; recap->looked_until++) {
        bool is_wanted = looks_at_all || packets[recap->looked_until].key;
        if (is_wanted && !look_at(recap, track, &packets[recap->looked_until], recap->looked_until, err))
            return false;
    }
    return true;
}

bool dc_recap_make(dc_recap *recap, const dc_track *track, const dc_index *index, int64_t known,
                   int64_t start, const AVPacket *packet, dc_error *err)
{
    dc_units own = dc_units_of(track->codec, packet->data, (size_t)packet->size);

    dc_buffer_clear(&recap->headers);
    if (start == index->first_key)
        return true;
    if (is_unread(track) && !look_until(recap, track, index, start, own, err))
        return false;
    dc_setup_put(is_unread(track) ? &recap->log : &index->setup, known, start, own, &recap->headers);
    return dc_buffer_check(&recap->headers, err);
}

void dc_recap_try_harder(dc_recap *recap)
{
    if (recap->is_thorough)
        return;
    dc_setup_free(&recap->log);
    recap->looked_until = 0;
    recap->is_thorough = true;
}

void dc_recap_free(dc_recap *recap)
{
    dc_setup_free(&recap->log);
    dc_buffer_free(&recap->head);
    dc_buffer_free(&recap->headers);
}
