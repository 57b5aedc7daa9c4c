/* Where a zip's members start. libarchive trusts whatever looks like a directory, even that of a zip within a
 * cut one, and takes a broken directory for a short one. So the directory is checked here, and each member's
 * header against it. */
#pragma once

#include "base/limits.h"
#include "io/source.h"

typedef struct {
    int64_t offset; /* of its header */
    int64_t size;   /* once inflated; -1 without a directory */
    uint32_t name_crc;
    uint16_t name_bytes;
    bool is_link;
    /* Only from a directory */
    int64_t stored_bytes;
    uint32_t crc;
} dc_zip_entry;

/* Zeroed to begin with. */
typedef struct {
    bool has_directory;
    bool lacks_checksums;            /* all are 0, as torch.save can be told to leave them */
    DC_VECTOR(dc_zip_entry) entries; /* by offset */
    size_t next;
    /* Without a directory */
    int64_t searched; /* no member is left before this */
    bool astray;      /* what lies there has been reported */
} dc_zip_map;

/* Reads the directory. If that is damaged, the map can still be used, and searches for headers. */
bool dc_zip_map_read(dc_zip_map *map, dc_source *source, const dc_limits *limits, dc_error *err);
/* The next member, given where the last `ended`. After damage, a further call goes on beyond it. */
bool dc_zip_map_next(dc_zip_map *map, dc_source *source, int64_t ended, dc_zip_entry *entry, bool *found,
                     dc_error *err);
void dc_zip_map_free(dc_zip_map *map);
