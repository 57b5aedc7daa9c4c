#include "codec/setup.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

#define MEMORY 64 /* entries among which a repeat is looked for */

bool dc_units_have_sequence(dc_units units)
{
    for (dc_unit unit; dc_next_unit(&units, &unit);)
        if (DC_IS_ONE_OF(unit.kind, DC_UNIT_SPS, DC_UNIT_HEADER))
            return true;
    return false;
}

static dc_setup_entry *find_same(const dc_setup_log *log, const dc_setup_entry *entry)
{
    for (size_t i = log->entries.count, left = DC_MIN(i, MEMORY); left; left--) {
        dc_setup_entry *other = &log->entries.at[--i];
        if (other->size == entry->size &&
            memcmp(log->bytes.data + other->start, log->bytes.data + entry->start, entry->size) == 0)
            return other;
    }
    return NULL;
}

static bool add_entry(dc_setup_log *log, dc_units units, int32_t packet, bool is_header)
{
    dc_setup_entry entry = {packet, INT32_MAX, is_header, .start = log->bytes.size};

    for (dc_unit unit; dc_next_unit(&units, &unit);)
        if (unit.kind != DC_UNIT_OTHER && (unit.kind == DC_UNIT_HEADER) == is_header)
            dc_buffer_append(&log->bytes, unit.start, (size_t)(unit.end - unit.start));
    if (log->bytes.failed)
        return false;
    if (!(entry.size = log->bytes.size - entry.start))
        return true;
    dc_setup_entry *same = find_same(log, &entry);
    if (same) {
        log->bytes.size = entry.start;
        if (same == &log->entries.at[log->entries.count - 1])
            return true;
        entry.start = same->start;
        entry.is_repeat = true;
        same->repeated_at = packet;
    }
    return DC_PUSH(&log->entries, entry);
}

bool dc_setup_add(dc_setup_log *log, dc_units units, int64_t packet, dc_error *err)
{
    /* A camera's tables differ in every frame, but then every frame has them. */
    if (units.codec == AV_CODEC_ID_MJPEG ? packet > 0 : !dc_codec_has_units(units.codec))
        return true;
    log->has_sequence |= dc_units_have_sequence(units);
    if (!add_entry(log, units, (int32_t)packet, true) || !add_entry(log, units, (int32_t)packet, false))
        return dc_fail_memory(err);
    return true;
}

/* Of entries that say the same, the first may be needed by those after it, and the last has the last word. */
void dc_setup_put(const dc_setup_log *log, int64_t known, int64_t start, dc_units own, dc_buffer *out)
{
    const dc_setup_entry *header = NULL;
    size_t count = 0;

    for (; count < log->entries.count && log->entries.at[count].packet < start; count++)
        if (log->entries.at[count].is_header)
            header = &log->entries.at[count];
    if (header && !dc_units_have_sequence(own))
        dc_buffer_append(out, log->bytes.data + header->start, header->size);
    for (size_t i = 0; i < count; i++) {
        const dc_setup_entry *entry = &log->entries.at[i];
        bool is_outdone = entry->is_repeat && entry->repeated_at < start;
        if (entry->packet >= known && !entry->is_header && !is_outdone)
            dc_buffer_append(out, log->bytes.data + entry->start, entry->size);
    }
}

void dc_setup_free(dc_setup_log *log)
{
    free(log->entries.at);
    dc_buffer_free(&log->bytes);
    *log = (dc_setup_log){0};
}
