#include "archive/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "archive/links.h"
#include "archive/zip_map.h"
#include "base/bytes.h"
#include "base/library.h"
#include "base/text.h"
#include "io/gzip.h"

#define FUNCTIONS(X)                                                                                         \
    X(archive_entry_filetype)                                                                                \
    X(archive_entry_hardlink)                                                                                \
    X(archive_entry_pathname)                                                                                \
    X(archive_entry_size)                                                                                    \
    X(archive_entry_sparse_count)                                                                            \
    X(archive_errno)                                                                                         \
    X(archive_error_string)                                                                                  \
    X(archive_filter_bytes)                                                                                  \
    X(archive_filter_count)                                                                                  \
    X(archive_read_data_block)                                                                               \
    X(archive_read_data_skip)                                                                                \
    X(archive_read_free)                                                                                     \
    X(archive_read_header_position)                                                                          \
    X(archive_read_new)                                                                                      \
    X(archive_read_next_header)                                                                              \
    X(archive_read_open2)                                                                                    \
    X(archive_read_set_options)                                                                              \
    X(archive_read_set_seek_callback)                                                                        \
    X(archive_read_support_filter_bzip2)                                                                     \
    X(archive_read_support_filter_xz)                                                                        \
    X(archive_read_support_filter_zstd)                                                                      \
    X(archive_read_support_format_tar)                                                                       \
    X(archive_read_support_format_zip_seekable)                                                              \
    X(archive_read_support_format_zip_streamable)                                                            \
    X(archive_version_string)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} lib;

#define BLOCK (256 * DC_KIB)
#define HEADERS_BLOCK (2 * DC_KIB) /* where members are read apart: enough for two headers and a label */
#define TAR_BLOCK 512
#define END_MARKER 1024
#define USUAL_RECORD 10240
#define BLANK_END 16 /* zeros; a gzip or zip ends in fewer */

/* libarchive gives a zip's UTF-8 names only in such a locale, and alters a tar's in it. */
static locale_t utf8;

typedef int filter(struct archive *reader);
static filter *filters[3];
static size_t filter_count;

struct dc_archive {
    struct archive *reader;
    dc_source *source;
    const dc_limits *limits;
    dc_gzip *gzip;
    bool zip, can_skip, in_place, broken, unread;
    bool lists_folders;
    bool astray; /* the last header was bad, and the next good one is still to be found */
    bool held;   /* `member` follows a hole, which has been reported in its place */
    dc_zip_map map;
    dc_error bad_start; /* is kept for the first call for a member, after which the rest can be salvaged */
    /* A fatal error ends one of libarchive's readers, and another takes over. */
    bool lost;         /* that is due */
    bool restarted;    /* a zip then has a reader for each member, which starts at its header */
    int64_t base;      /* where the reader's own count of bytes starts */
    size_t lead, left; /* bytes to give it before reading on: zeros, then the end of `block` */
    int64_t position;
    size_t filled; /* of `block`, which ends at that position */
    /* In a plain tar: where the latest of any joined ones starts, and the zeros where a header is due */
    bool plain;
    int64_t joined_at, zeros_from, zeros_to;
    /* Where the latest member's data ends, or 0 if it has none; and how far its last few bytes are zeros */
    int64_t data_end, blank_to;
    dc_error trouble; /* from the source, which libarchive would only paraphrase */
    dc_member member;

    dc_links links;

    uint8_t *block;
};

/* A libarchive that was built without a compressor's library warns, and would run its program instead. */
static void prepare(void)
{
    filter *wanted[] = {lib.archive_read_support_filter_bzip2, lib.archive_read_support_filter_xz,
                        lib.archive_read_support_filter_zstd};

    for (size_t i = 0; i < DC_COUNT(wanted); i++) {
        struct archive *trial = lib.archive_read_new();
        if (trial && wanted[i](trial) == ARCHIVE_OK)
            filters[filter_count++] = wanted[i];
        lib.archive_read_free(trial);
    }
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool load(dc_error *err)
{
    static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libarchive.so.13", names, &lib, prepare, false};
    return dc_library_load(&library, err);
}

static void pass_zeros(const dc_archive *a, int64_t *at, int64_t end)
{
    int64_t start = a->position - (int64_t)a->filled;
    while (a->plain && *at >= start && *at < DC_MIN(a->position, end) && !a->block[*at - start])
        ++*at;
}

static void look_for_zeros(dc_archive *a)
{
    pass_zeros(a, &a->zeros_to, INT64_MAX);
    pass_zeros(a, &a->blank_to, a->data_end);
}

static la_ssize_t on_read(struct archive *reader, void *context, const void **bytes)
{
    static const uint8_t zeros[END_MARKER];
    dc_archive *a = context;
    size_t size = a->in_place ? HEADERS_BLOCK : BLOCK, got, *owed = a->lead ? &a->lead : &a->left;

    (void)reader;
    if ((got = *owed)) {
        *bytes = a->lead ? zeros : a->block + a->filled - got;
        *owed = 0;
        return (la_ssize_t)got;
    }
    if (!(a->gzip ? dc_gzip_read(a->gzip, a->block, size, &got, &a->trouble)
                  : dc_source_read_some(a->source, a->position, a->block, size, &got, &a->trouble)))
        return -1;
    a->position += (int64_t)got;
    a->filled = got;
    look_for_zeros(a);
    *bytes = a->block;
    return (la_ssize_t)got;
}

/* Skipping past the end would hide a cut, so libarchive is left to read there and find it. */
static la_int64_t on_skip(struct archive *reader, void *context, la_int64_t count)
{
    dc_archive *a = context;
    (void)reader;
    count = a->can_skip && !a->left && count <= a->source->size - a->position ? count : 0;
    a->position += count;
    a->filled = count ? 0 : a->filled;
    return count;
}

static la_int64_t on_seek(struct archive *reader, void *context, la_int64_t offset, int whence)
{
    dc_archive *a = context;
    int64_t base = whence == SEEK_END ? a->source->size : whence == SEEK_CUR ? a->position : 0;
    (void)reader;
    return offset < -base || offset > INT64_MAX / 2 ? ARCHIVE_FATAL : (a->position = base + offset);
}

static bool fail(dc_archive *a, dc_error *err)
{
    const char *cause = lib.archive_error_string(a->reader);
    a->broken = true;
    if (a->trouble.fault) {
        *err = a->trouble;
        return false;
    }
    if (lib.archive_errno(a->reader) == ENOMEM) /* as for the dictionary of an xz that is quite whole */
        return dc_fail_memory(err);
    cause = cause ? cause : "it cannot be read on";
    if (strstr(cause, "requires too much memory"))
        return dc_fail(err, DC_UNSUPPORTED,
                       "its zstd window is over 128 MiB, which libarchive does not read");
    if (strcasestr(cause, "passphrase") || strcasestr(cause, "crypt"))
        return dc_fail(err, DC_UNSUPPORTED, "it is encrypted");
    if (strstr(cause, "Unsupported ZIP compression") || strstr(cause, "not supported"))
        return dc_fail(err, DC_UNSUPPORTED, "%.*s", (int)strcspn(cause, "\n"), cause);
    int64_t offset = dc_archive_position(a);
    return dc_fail_at(err, offset, "cut or damaged near byte %" PRId64 ": %.*s", offset,
                      (int)strcspn(cause, "\n"), cause);
}

/* Filters are named one by one, since some of libarchive's others run programs. */
static bool configure(struct archive *reader, bool zip, bool restarted)
{
    if (zip && restarted)
        return lib.archive_read_support_format_zip_streamable(reader) == ARCHIVE_OK;
    if (zip)
        return lib.archive_read_support_format_zip_seekable(reader) == ARCHIVE_OK &&
               lib.archive_read_set_seek_callback(reader, on_seek) == ARCHIVE_OK;
    for (size_t i = 0; i < filter_count; i++)
        if (filters[i](reader) != ARCHIVE_OK)
            return false;
    return lib.archive_read_support_format_tar(reader) == ARCHIVE_OK &&
           lib.archive_read_set_options(reader, "read_concatenated_archives") == ARCHIVE_OK;
}

static bool make_reader(dc_archive *a, dc_error *err)
{
    struct archive *reader = lib.archive_read_new();

    if (!reader)
        return dc_fail_memory(err);
    if (a->reader)
        lib.archive_read_free(a->reader);
    a->reader = reader;
    return configure(reader, a->zip, a->restarted) ||
           dc_fail(err, DC_SYSTEM, "libarchive cannot be set up to read it");
}

static bool start_reader(dc_archive *a)
{
    return lib.archive_read_open2(a->reader, a, NULL, on_read, on_skip, NULL) == ARCHIVE_OK;
}

/* libarchive does not find a directory that a long comment follows. */
static bool begin_zip(dc_archive *a, const uint8_t *start, dc_error *err)
{
    if (start[2] == 5)
        return dc_fail(err, DC_FOREIGN, "the zip is empty");
    if (!dc_source_make_seekable(a->source, err) ||
        !(dc_zip_map_read(&a->map, a->source, a->limits, err) || dc_salvage(err, &a->bad_start)))
        return false;
    if (a->map.lacks_checksums)
        lib.archive_read_set_options(a->reader, "ignorecrc32");
    a->restarted = !a->map.has_directory || !start_reader(a);
    return true;
}

static bool begin_tar(dc_archive *a, const uint8_t *start, size_t size, dc_error *err)
{
    if (dc_is_gzip(start, size) && !(a->gzip = dc_gzip_open(a->source, err)))
        return false;
    bool started = start_reader(a), unfiltered = lib.archive_filter_count(a->reader) == 1;
    a->plain = unfiltered && !a->gzip;
    a->can_skip = a->plain && a->source->seekable;
    a->in_place = a->can_skip && !a->source->remote;
    if (started)
        return true;
    /* A decompressor that fails before its first byte takes every filter with it, the source's too. */
    if (a->trouble.fault || !unfiltered)
        return fail(a, err);
    if (a->position != (int64_t)a->filled || a->filled < TAR_BLOCK || memcmp(a->block + 257, "ustar", 5) != 0)
        return dc_fail(err, DC_FOREIGN, "not a tar or zip archive%s",
                       dc_looks_like_web_page(start, size) ? ": it holds a web page"
                                                           : ", or one that is cut at its start");
    dc_fail_at(&a->bad_start, 0, "its first header is damaged");
    return true;
}

static bool begin(dc_archive *a, const uint8_t *start, size_t size, dc_error *err)
{
    a->zip = size >= 4 && (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0);
    return (size || dc_fail(err, DC_FOREIGN, "the file is empty")) && load(err) &&
           ((a->block = malloc(BLOCK)) || dc_fail_memory(err)) && make_reader(a, err) &&
           (a->zip ? begin_zip(a, start, err) : begin_tar(a, start, size, err));
}

dc_archive *dc_archive_open(dc_source *source, const dc_limits *limits, dc_error *err)
{
    dc_archive *a = calloc(1, sizeof *a);
    uint8_t start[TAR_BLOCK];
    size_t got;

    if (!a) {
        dc_error_memory(err);
        return NULL;
    }
    a->source = source;
    a->limits = limits;
    if (dc_source_peek(source, 0, start, sizeof start, &got, err) && begin(a, start, got, err))
        return a;
    dc_archive_close(a);
    return NULL;
}

void dc_archive_close(dc_archive *a)
{
    if (!a)
        return;
    if (a->reader)
        lib.archive_read_free(a->reader);
    dc_gzip_close(a->gzip);
    dc_zip_map_free(&a->map);
    dc_links_free(&a->links);
    free(a->block);
    free(a);
}

int64_t dc_archive_position(const dc_archive *archive)
{
    return archive->base + DC_MAX(lib.archive_filter_bytes(archive->reader, 0), 0);
}

void dc_archive_list_folders(dc_archive *archive)
{
    archive->lists_folders = true;
}

bool dc_archive_is_broken(const dc_archive *archive)
{
    return archive->broken;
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

/* A tar ends with a marker of zeros, padded to a whole record. Many more than that may be a tape's padding,
 * or a download which reserved its length and stopped. That has a tar's usual length, or has wiped the end of
 * the last member too; where the length would suit a tape as well, it takes both. */
static bool is_unfinished(dc_archive *a, int64_t total, int64_t zeros)
{
    dc_error ignored;
    uint8_t last[BLANK_END];
    size_t unseen = (size_t)(a->data_end - a->blank_to);

    if (!a->plain || zeros <= USUAL_RECORD + END_MARKER)
        return false;
    bool ends_blank =
        a->data_end &&
        (!unseen || (a->can_skip && dc_source_need(a->source, a->blank_to, last, unseen, "", &ignored) &&
                     dc_is_zeroed(last, unseen)));
    bool usual = total % USUAL_RECORD == 0;
    return zeros == total || ((usual || ends_blank) && !fills_record(total, zeros, !usual || !ends_blank));
}

/* libarchive's bzip2 ends in silence at bytes that start no further stream. Zeros are a tape's padding. */
static bool check_leftovers(dc_archive *a, dc_error *err)
{
    int64_t used = lib.archive_filter_bytes(a->reader, -1);
    const void *block;

    for (size_t left = (size_t)DC_CLAMP(a->position - used, 0, (int64_t)a->filled);; left = a->filled) {
        if (!dc_is_zeroed(a->block + a->filled - left, left))
            return dc_fail_at(err, dc_archive_position(a),
                              "damaged at byte %" PRId64
                              " of the file: what follows is not compressed like the rest",
                              used);
        la_ssize_t got = on_read(a->reader, a, &block);
        if (got <= 0)
            return !got || fail(a, err);
    }
}

static bool check_end(dc_archive *a, dc_error *err)
{
    int64_t total = dc_archive_position(a),
            zeros = total - a->base - lib.archive_read_header_position(a->reader);
    a->broken = true;
    if (a->trouble.fault)
        return fail(a, err);
    if (zeros < END_MARKER)
        return dc_fail_at(err, total, "it is cut: it ends at byte %" PRId64 " without an end marker", total);
    if (is_unfinished(a, total, zeros))
        return dc_fail_at(err, total - zeros, "it is cut: its last %" PRId64 " bytes are blank", zeros);
    return lib.archive_filter_count(a->reader) == 1 || check_leftovers(a, err);
}

static bool describe(dc_archive *a, struct archive_entry *entry, dc_error *err)
{
    dc_member *m = &a->member;
    unsigned type = lib.archive_entry_filetype(entry);

    *m = (dc_member){lib.archive_entry_pathname(entry), DC_MEMBER_FILE, lib.archive_entry_hardlink(entry),
                     DC_MAX(lib.archive_entry_size(entry), 0), -1};
    if (!m->name)
        return fail(a, err);
    if (m->target && !m->size)
        m->type = DC_MEMBER_HARD_LINK;
    else if (type != AE_IFREG && !m->target)
        m->type = type == AE_IFLNK ? DC_MEMBER_SYMBOLIC_LINK : DC_MEMBER_SPECIAL;
    else if (a->in_place && !lib.archive_entry_sparse_count(entry) &&
             m->size <= a->source->size - dc_archive_position(a))
        m->offset = dc_archive_position(a);
    a->unread = !a->map.has_directory;
    m->type = type == AE_IFDIR ? DC_MEMBER_FOLDER : m->type;
    a->data_end = a->plain && m->size ? dc_archive_position(a) + DC_MIN(m->size, INT64_MAX / 2) : 0;
    a->blank_to = a->data_end ? a->data_end - DC_MIN(m->size, BLANK_END) : 0;
    look_for_zeros(a);
    return true;
}

bool dc_archive_can_resume(const dc_archive *archive)
{
    return archive->astray || archive->held || archive->lost;
}

/* Whether a new reader could go on in a tar from where this one has failed. It needs the bytes that this one
 * was given, so not those of one of libarchive's decompressors; and it must get further than the last. */
static bool can_restart(const dc_archive *a)
{
    int64_t at = dc_archive_position(a);
    return !a->trouble.fault && lib.archive_filter_count(a->reader) == 1 &&
           at >= a->position - (int64_t)a->filled && (!a->restarted || at > a->base + END_MARKER);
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
    return a->astray = make_reader(a, err) && (start_reader(a) || fail(a, err));
}

/* libarchive passes over a bad header, and tries the next block when it is asked again. Of a broken pax
 * header it only warns, though the member's name and size may have been in it. */
static int read_header(dc_archive *a, struct archive_entry **entry)
{
    int code;

    a->zeros_from = a->zeros_to = a->astray ? -1 : dc_archive_position(a);
    look_for_zeros(a);
    do
        code = lib.archive_read_next_header(a->reader, entry);
    while (code == ARCHIVE_RETRY && a->astray);
    const char *warning = code == ARCHIVE_WARN ? lib.archive_error_string(a->reader) : NULL;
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
    if (zeros == END_MARKER || (zeros > END_MARKER && (end - a->joined_at) % USUAL_RECORD == 0)) {
        a->joined_at = end;
        return true;
    }
    a->broken = a->held = true;
    return dc_fail_at(err, a->zeros_from,
                      "damaged at byte %" PRId64 ": %" PRId64 " bytes between members are blank",
                      a->zeros_from, zeros);
}

/* After a failed skip, the next header would be a clean end. */
static bool next_in_tar(dc_archive *a, bool *found, dc_error *err)
{
    struct archive_entry *entry;

    if (a->lost && !restart_tar(a, err))
        return false;
    if (a->unread && lib.archive_read_data_skip(a->reader) != ARCHIVE_OK)
        return fail(a, err);
    a->unread = false;
    int code = read_header(a, &entry);
    a->lost = code < ARCHIVE_WARN && can_restart(a);
    /* A name that the locale cannot spell comes as it is, with a warning. */
    *found = code == ARCHIVE_OK || code == ARCHIVE_WARN;
    return *found                ? describe(a, entry, err) && check_zeros(a, err)
           : code == ARCHIVE_EOF ? check_end(a, err)
                                 : fail(a, err);
}

static bool read_zip_header(dc_archive *a, const dc_zip_entry *listed, dc_error *err)
{
    struct archive_entry *entry;
    dc_member *m = &a->member;

    if (a->restarted) {
        a->base = a->position = listed->offset;
        if (!make_reader(a, err) || !(start_reader(a) || fail(a, err)))
            return false;
    }
    int code = lib.archive_read_next_header(a->reader, &entry);
    if (!(code == ARCHIVE_OK || code == ARCHIVE_WARN ? describe(a, entry, err) : fail(a, err)))
        return false;
    if (listed->is_link) /* which only the directory tells */
        m->type = DC_MEMBER_SYMBOLIC_LINK;
    if (a->restarted && !m->size) /* a writer that could not seek states it after the data */
        m->size = DC_MAX(listed->size, 0);
    return listed->size < 0 || m->size == listed->size || m->type != DC_MEMBER_FILE ||
           dc_fail_at(err, listed->offset,
                      "damaged at byte %" PRId64 ": a member's size is not as the directory lists it",
                      listed->offset);
}

static bool next_in_zip(dc_archive *a, bool *found, dc_error *err)
{
    bool ok = !a->unread || lib.archive_read_data_skip(a->reader) == ARCHIVE_OK || fail(a, err);
    locale_t before = uselocale(utf8);
    dc_zip_entry listed;

    a->unread = false;
    ok = ok && dc_zip_map_next(&a->map, a->source, dc_archive_position(a), &listed, found, err) &&
         (!*found || read_zip_header(a, &listed, err));
    uselocale(before);
    a->broken = !ok;
    a->restarted |= !ok;
    a->lost = !ok && err->fault == DC_DAMAGED && !a->trouble.fault;
    return ok;
}

static bool next_entry(dc_archive *a, bool *found, dc_error *err)
{
    if (!a->bad_start.fault)
        return a->broken ? fail(a, err) : (a->zip ? next_in_zip : next_in_tar)(a, found, err);
    *err = a->bad_start;
    a->bad_start.fault = DC_OK;
    a->broken = a->lost = true;
    return false;
}

bool dc_archive_next(dc_archive *a, dc_member *member, bool *found, dc_error *err)
{
    bool ok;

    a->broken &= !dc_archive_can_resume(a);
    do {
        *found = a->held;
        a->held = false;
        ok = *found || next_entry(a, found, err);
    } while (ok && *found && a->member.type == DC_MEMBER_FOLDER && !a->lists_folders);
    *member = a->member;
    return ok;
}

static bool read_in_place(dc_archive *a, const dc_member *m, dc_buffer *into, dc_error *err)
{
    void *room = dc_buffer_extend(into, (size_t)m->size);
    bool ok = (room || dc_fail_memory(err)) &&
              dc_source_need(a->source, m->offset, room, (size_t)m->size, "a member", err);

    into->size -= room && !ok ? (size_t)m->size : 0;
    return ok;
}

/* Memory is taken as the data comes, since a header's size is only a claim. A sparse member's blocks have
 * holes between them, and maybe one after. A zip's bad checksum is a warning, which comes with the last. */
static bool read_through(dc_archive *a, dc_buffer *into, dc_error *err)
{
    for (size_t start = into->size;;) {
        const void *block = NULL;
        size_t size = 0, total = into->size - start;
        la_int64_t offset = 0;
        int code = lib.archive_read_data_block(a->reader, &block, &size, &offset);

        if (code == ARCHIVE_EOF) {
            size_t lacking = (size_t)DC_MAX(a->member.size - (int64_t)total, 0);
            if (a->zip && lacking)
                return dc_fail(err, DC_DAMAGED, "it has %zu bytes, and should have %" PRId64, total,
                               a->member.size);
            dc_buffer_fill(into, 0, lacking);
            return dc_buffer_check(into, err);
        }
        if (code >= ARCHIVE_WARN && size) {
            if (offset < (int64_t)total)
                return dc_fail(err, DC_DAMAGED, "the parts of this sparse file overlap");
            if (!dc_limit_member(a->limits, dc_add((size_t)offset, size), err))
                return false;
            dc_buffer_fill(into, 0, (size_t)offset - total);
            dc_buffer_append(into, block, size);
        }
        if (!dc_buffer_check(into, err))
            return false;
        if (code != ARCHIVE_OK) {
            fail(a, err);
            a->broken = !a->zip || a->trouble.fault;
            a->restarted |= a->zip && code == ARCHIVE_FATAL;
            return false;
        }
    }
}

bool dc_archive_read(dc_archive *a, dc_buffer *into, dc_error *err)
{
    const dc_member *m = &a->member;

    if (m->type == DC_MEMBER_HARD_LINK)
        return dc_links_read(&a->links, a->source, a->limits, m->target, into, err);
    if (m->type != DC_MEMBER_FILE)
        return dc_fail(err, DC_UNSUPPORTED, "it is %s",
                       m->type == DC_MEMBER_SPECIAL ? "not a file"
                                                    : "a symbolic link, which is never followed");
    if (!dc_limit_member(a->limits, (size_t)m->size, err))
        return false;
    return m->offset >= 0 && (size_t)m->size > HEADERS_BLOCK ? read_in_place(a, m, into, err)
                                                             : read_through(a, into, err);
}

void dc_archive_put_versions(dc_buffer *out)
{
    dc_error err;
    dc_buffer_printf(out, "%s\n", load(&err) ? lib.archive_version_string() : err.text);
    dc_gzip_put_version(out);
}
