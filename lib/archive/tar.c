/* A tar's headers, and the checks of its zeros and its ending, which libarchive does not make. */
#include <inttypes.h>
#include <string.h>

#include "archive/reader.h"
#include "base/bytes.h"
#include "base/text.h"

#define USUAL_RECORD 10240
#define BLANK_END 16 /* zeros; a gzip or zip ends in fewer */

static bool is_filtered(const dc_archive *a)
{
    return dc_libarchive.archive_filter_count(a->reader) != 1;
}

static void pass_zeros(const dc_archive *a, int64_t *at, int64_t end)
{
    int64_t start = a->position - (int64_t)a->filled;
    while (dc_in_range(*at, start, DC_MIN(a->position, end) - 1) && !a->block[*at - start])
        ++*at;
}

void dc_tar_look_for_zeros(dc_archive *a)
{
    if (!a->plain)
        return;
    pass_zeros(a, &a->zeros_to, INT64_MAX);
    pass_zeros(a, &a->blank_to, a->data_end);
}

bool dc_tar_begin(dc_archive *a, const uint8_t *start, size_t size, dc_error *err)
{
    if (dc_is_gzip(start, size) && !(a->gzip = dc_gzip_open(a->source, err)))
        return false;
    bool started = dc_archive_start_reader(a);
    a->plain = !is_filtered(a) && !a->gzip;
    a->can_skip = a->plain && a->source->seekable;
    a->in_place = a->can_skip && !a->source->remote;
    if (started)
        return true;
    /* A decompressor that fails before its first byte takes every filter with it, the source's too. */
    if (a->trouble.fault || is_filtered(a))
        return dc_archive_fail(a, err);
    bool holds_first_header = a->position == (int64_t)a->filled && a->filled >= TAR_BLOCK;
    if (!holds_first_header || memcmp(a->block + 257, "ustar", 5) != 0)
        return dc_fail(err, DC_FOREIGN, "not a tar or zip archive%s",
                       dc_looks_like_web_page(start, size) ? ": it holds a web page"
                                                           : ", or one that is cut at its start");
    dc_fail_at(&a->bad_start, 0, "its first header is damaged");
    return true;
}

/* Whether `tar -b` would have padded it so, with one of the sizes of record that people give. */
static bool fills_record(int64_t total, int64_t zeros, bool binary)
{
    static const int blocks[] = {40, 60, 100, 126, 200};
    int64_t record = TAR_BLOCK;

    for (size_t i = 0; i < DC_COUNT(blocks); i++)
        if (total % (blocks[i] * record) == 0 && zeros <= blocks[i] * record + END_MARKER)
            return true;
    while (record < zeros - END_MARKER)
        record *= 2;
    return binary && total % record == 0;
}

static bool last_member_ends_blank(dc_archive *a)
{
    dc_error ignored;
    uint8_t last[BLANK_END];
    size_t unseen = (size_t)(a->data_end - a->blank_to);

    if (!unseen)
        return a->data_end != 0;
    if (!a->can_skip || !dc_source_need(a->source, a->blank_to, last, unseen, "", &ignored))
        return false;
    return dc_is_zeroed(last, unseen);
}

/* A tar ends with a marker of zeros, padded to a whole record. Many more than that may be a tape's padding,
 * or a download which reserved its length and stopped. That has a tar's usual length, or has wiped the end of
 * the last member too; where the length would suit a tape as well, it takes both. */
static bool is_unfinished(dc_archive *a, int64_t total, int64_t zeros)
{
    if (!a->plain || zeros <= USUAL_RECORD + END_MARKER)
        return false;
    int signs = last_member_ends_blank(a) + (total % USUAL_RECORD == 0);
    if (zeros == total)
        return true;
    return signs && !fills_record(total, zeros, signs == 1);
}

/* libarchive's bzip2 ends in silence at bytes that start no further stream. Zeros are a tape's padding. */
static bool check_leftovers(dc_archive *a, dc_error *err)
{
    int64_t used = dc_libarchive.archive_filter_bytes(a->reader, -1);
    const void *block;

    for (size_t left = (size_t)DC_CLAMP(a->position - used, 0, (int64_t)a->filled);; left = a->filled) {
        if (!dc_is_zeroed(a->block + a->filled - left, left))
            return dc_fail_at(err, dc_archive_position(a),
                              "damaged at byte %" PRId64
                              " of the file: what follows is not compressed like the rest",
                              used);
        la_ssize_t got = dc_archive_fetch(a->reader, a, &block);
        if (got <= 0)
            return got ? dc_archive_fail(a, err) : true;
    }
}

static bool check_end(dc_archive *a, dc_error *err)
{
    int64_t total = dc_archive_position(a),
            zeros = total - a->base - dc_libarchive.archive_read_header_position(a->reader);
    a->broken = true;
    if (a->trouble.fault)
        return dc_archive_fail(a, err);
    if (zeros < END_MARKER)
        return dc_fail_at(err, total, "it is cut: it ends at byte %" PRId64 " without an end marker", total);
    if (is_unfinished(a, total, zeros))
        return dc_fail_at(err, total - zeros, "it is cut: its last %" PRId64 " bytes are blank", zeros);
    return is_filtered(a) ? check_leftovers(a, err) : true;
}

/* Whether a new reader could go on in a tar from where this one has failed. It needs the bytes that this one
 * was given, so not those of one of libarchive's decompressors; and it must get further than the last. */
static bool can_restart(const dc_archive *a)
{
    int64_t at = dc_archive_position(a);

    if (a->trouble.fault || is_filtered(a))
        return false;
    if (at < a->position - (int64_t)a->filled)
        return false;
    return !a->restarted || at > a->base + END_MARKER;
}

/* The new reader is led in by an end marker, since it would not open on a bad header. */
static bool restart_tar(dc_archive *a, dc_error *err)
{
    int64_t at = dc_archive_position(a);

    a->lost = a->unread = false;
    a->restarted = true;
    a->lead = END_MARKER;
    a->left = (size_t)(a->position - at);
    a->base = at - END_MARKER;
    return a->astray = dc_archive_replace_reader(a, err);
}

/* libarchive passes over a bad header, and tries the next block when it is asked again. Of a broken pax
 * header it only warns, though the member's name and size may have been in it. */
static int read_header(dc_archive *a, struct archive_entry **entry)
{
    int code;

    a->zeros_from = a->zeros_to = a->astray ? -1 : dc_archive_position(a);
    dc_tar_look_for_zeros(a);
    do
        code = dc_libarchive.archive_read_next_header(a->reader, entry);
    while (code == ARCHIVE_RETRY && a->astray);
    const char *warning = code == ARCHIVE_WARN ? dc_libarchive.archive_error_string(a->reader) : NULL;
    code = warning && strstr(warning, "pax extended attribute") ? ARCHIVE_RETRY : code;
    a->astray = code == ARCHIVE_RETRY;
    return code;
}

/* Zeros before a member are the end of a tar that another was joined to, if they are a bare marker or fill up
 * its last record. Otherwise they stand where members were. */
static bool check_zeros(dc_archive *a, dc_error *err)
{
    int64_t zeros = (a->zeros_to - a->zeros_from) / TAR_BLOCK * TAR_BLOCK, end = a->zeros_from + zeros;

    if (!zeros)
        return true;
    bool ends_record = (end - a->joined_at) % USUAL_RECORD == 0;
    if (ends_record ? zeros >= END_MARKER : zeros == END_MARKER) {
        a->joined_at = end;
        return true;
    }
    a->broken = a->held = true;
    return dc_fail_at(err, a->zeros_from,
                      "damaged at byte %" PRId64 ": %" PRId64 " bytes between members are blank",
                      a->zeros_from, zeros);
}

/* After a failed skip, the next header would be a clean end. */
bool dc_tar_next(dc_archive *a, bool *found, dc_error *err)
{
    struct archive_entry *entry;

    if (a->lost && !restart_tar(a, err))
        return false;
    if (!dc_archive_skip_unread(a, err))
        return false;
    int code = read_header(a, &entry);
    a->lost = code < ARCHIVE_WARN && can_restart(a);
    /* A name that the locale cannot spell comes as it is, with a warning. */
    *found = DC_IS_ONE_OF(code, ARCHIVE_OK, ARCHIVE_WARN);
    if (!*found)
        return code == ARCHIVE_EOF ? check_end(a, err) : dc_archive_fail(a, err);
    if (!dc_archive_describe(a, entry, err))
        return false;
    int64_t size = a->plain ? DC_MIN(a->member.size, INT64_MAX / 2) : 0;
    a->data_end = size ? dc_archive_position(a) + size : 0;
    a->blank_to = a->data_end - DC_MIN(size, BLANK_END);
    dc_tar_look_for_zeros(a);
    return check_zeros(a, err);
}
