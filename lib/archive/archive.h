/* The members of a tar (plain, gzip, bzip2, xz or zstd) or a zip, in order, through libarchive. An archive
 * that is cut anywhere, even between members, is an error. */
#pragma once

#include "base/limits.h"
#include "io/source.h"

#define DC_SMALL_MEMBER (2 * DC_KIB) /* comes along with the headers, so it is not worth reading apart */

typedef struct dc_archive dc_archive;

/* Its text lasts until the next member. */
typedef struct {
    const char *name;
    enum {
        DC_MEMBER_FILE,
        DC_MEMBER_HARD_LINK,
        DC_MEMBER_SYMBOLIC_LINK,
        DC_MEMBER_SPECIAL,
        DC_MEMBER_FOLDER
    } type;
    const char *target; /* of a hard link */
    int64_t size;
    int64_t offset; /* where its bytes lie as they are in a local source, for any thread to read; else -1 */
} dc_member;

/* Where a member lies, so that it can be read without the rest. Files of places store these values. */
typedef struct {
    enum {
        DC_UNPLACED, /* it cannot be: it is sparse, a symbolic link, or otherwise compressed */
        DC_PLACED_PLAIN,
        DC_PLACED_STORED, /* these two have a checksum */
        DC_PLACED_DEFLATED
    } form;
    int64_t size;
    int64_t header, header_bytes; /* its data follows */
    uint32_t header_crc;
    int64_t stored_bytes;
    uint32_t crc;
} dc_member_place;

/* The source must outlast the archive. A zip on a pipe is spooled. */
dc_archive *dc_archive_open(dc_source *source, const dc_limits *limits, dc_error *err);
void dc_archive_close(dc_archive *archive);

void dc_archive_list_folders(dc_archive *archive); /* which are otherwise passed over */
/* *found is false at the end. */
bool dc_archive_next(dc_archive *archive, dc_member *member, bool *found, dc_error *err);
/* Whether that failed at a bad stretch, after which a further call looks for more members. */
bool dc_archive_can_resume(const dc_archive *archive);
/* Appends the current member's bytes, within the limit on a member. A hard link reads as its target. After
 * damage, those that could be read are there. */
bool dc_archive_read(dc_archive *archive, dc_buffer *into, dc_error *err);
/* Where the current member's bytes start, until they are read. A compressed tar counts inflated bytes. */
int64_t dc_archive_position(const dc_archive *archive);
/* Whether it is a plain tar or a zip, in a source that can seek. */
bool dc_archive_has_places(const dc_archive *archive);
/* The current member's place, before it is read. A hard link has its target's, if that was located. */
bool dc_archive_locate(dc_archive *archive, dc_member_place *place, dc_error *err);
/* Whether a failed read has cost the rest of the archive, and not just its member. */
bool dc_archive_is_broken(const dc_archive *archive);

void dc_archive_put_versions(dc_buffer *out);
