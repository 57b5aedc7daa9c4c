/* Where members lie, for an index. */
#include <isa-l.h>

#include "archive/reader.h"
#include "base/bytes.h"

#define ZIP_HEADER 30
#define ZIP_ENCRYPTED 1
enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };

bool dc_archive_has_places(const dc_archive *a)
{
    return a->zip ? !a->was_spooled : a->can_skip;
}

static bool sum_header(dc_archive *a, dc_member_place *place, dc_error *err)
{
    uint8_t block[4 * DC_KIB];
    int64_t behind = a->position - place->header;

    if (!a->zip && dc_in_range(behind, place->header_bytes, (int64_t)a->filled)) { /* it is still at hand */
        place->header_crc = crc32_gzip_refl(0, a->block + a->filled - behind, (size_t)place->header_bytes);
        return true;
    }
    for (int64_t done = 0; done < place->header_bytes; done += sizeof block) {
        size_t size = DC_MIN((size_t)(place->header_bytes - done), sizeof block);
        if (!dc_source_need(a->source, place->header + done, block, size, "a member's header", err))
            return false;
        place->header_crc = crc32_gzip_refl(place->header_crc, block, size);
    }
    return true;
}

static bool locate_in_zip(dc_archive *a, dc_member_place *place, dc_error *err)
{
    const dc_zip_entry *entry = &a->map.entries.at[a->map.next - 1];
    uint8_t header[ZIP_HEADER];

    if (!dc_source_need(a->source, entry->offset, header, sizeof header, "a member's header", err))
        return false;
    uint64_t method = dc_load_le(header + 8, 2);
    if (header[6] & ZIP_ENCRYPTED)
        return true;
    if (method == ZIP_STORED && entry->stored_bytes == entry->size)
        place->form = a->map.lacks_checksums ? DC_PLACED_PLAIN : DC_PLACED_STORED;
    else if (method == ZIP_DEFLATED && !a->map.lacks_checksums)
        place->form = DC_PLACED_DEFLATED;
    place->header = entry->offset;
    place->header_bytes = ZIP_HEADER + (int64_t)(dc_load_le(header + 26, 2) + dc_load_le(header + 28, 2));
    place->stored_bytes = entry->stored_bytes;
    place->crc = entry->crc;
    return sum_header(a, place, err);
}

static bool locate_in_tar(dc_archive *a, dc_member_place *place, dc_error *err)
{
    place->form = DC_PLACED_PLAIN;
    place->header = a->base + dc_libarchive.archive_read_header_position(a->reader);
    place->header_bytes = dc_archive_position(a) - place->header;
    place->stored_bytes = place->size;
    if (!sum_header(a, place, err))
        return false;
    if (!DC_PUSH(&a->located, *place) ||
        !dc_map_put_copy(&a->located_names, &a->names, a->member.name, a->located.count - 1))
        return dc_fail_memory(err);
    return true;
}

bool dc_archive_locate(dc_archive *a, dc_member_place *place, dc_error *err)
{
    const dc_member *m = &a->member;
    size_t target;

    *place = (dc_member_place){DC_UNPLACED, .size = m->size};
    if (!dc_archive_has_places(a) || a->is_sparse)
        return true;
    if (m->type == DC_MEMBER_HARD_LINK && dc_map_get(&a->located_names, m->target, &target))
        *place = a->located.at[target];
    if (m->type != DC_MEMBER_FILE)
        return true;
    if (!a->zip)
        return locate_in_tar(a, place, err);
    return a->map.has_directory ? locate_in_zip(a, place, err) : true;
}
