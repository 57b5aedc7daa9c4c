#include "archive/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "archive/reader.h"
#include "base/bytes.h"

struct dc_libarchive_functions dc_libarchive;

#define BLOCK (256 * DC_KIB)
#define HEADERS_BLOCK DC_SMALL_MEMBER /* where members are read apart: enough for two headers and a label */

/* libarchive gives a zip's UTF-8 names only in such a locale, and alters a tar's in it. */
static locale_t utf8;

typedef int filter(struct archive *reader);
static filter *filters[3];
static size_t filter_count;

/* A libarchive that was built without a compressor's library warns, and would run its program instead. */
static void prepare(void)
{
    filter *wanted[] = {dc_libarchive.archive_read_support_filter_bzip2,
                        dc_libarchive.archive_read_support_filter_xz,
                        dc_libarchive.archive_read_support_filter_zstd};

    for (size_t i = 0; i < DC_COUNT(wanted); i++) {
        struct archive *trial = dc_libarchive.archive_read_new();
        if (trial && wanted[i](trial) == ARCHIVE_OK)
            filters[filter_count++] = wanted[i];
        dc_libarchive.archive_read_free(trial);
    }
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool load(dc_error *err)
{
    static const char *const names[] = {DC_ARCHIVE_FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libarchive.so.13", names, &dc_libarchive, prepare, false};
    return dc_library_load(&library, err);
}

/* Where small members follow one another nothing is skipped, so the reads grow with their number. */
static size_t fetch_size(const dc_archive *a)
{
    return a->in_place ? DC_CLAMP(a->small_run * TAR_BLOCK, HEADERS_BLOCK, BLOCK) : BLOCK;
}

la_ssize_t dc_archive_fetch(struct archive *reader, void *context, const void **bytes)
{
    static const uint8_t zeros[END_MARKER];
    dc_archive *a = context;
    size_t size = fetch_size(a), got, *owed = a->lead ? &a->lead : &a->left;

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
    dc_tar_look_for_zeros(a);
    *bytes = a->block;
    return (la_ssize_t)got;
}

/* Skipping past the end would hide a cut, so libarchive is left to read there and find it. */
static la_int64_t on_skip(struct archive *reader, void *context, la_int64_t count)
{
    dc_archive *a = context;
    (void)reader;
    if (!a->can_skip || a->left || count > a->source->size - a->position)
        return 0;
    a->position += count;
    a->filled = count ? 0 : a->filled;
    return count;
}

static la_int64_t on_seek(struct archive *reader, void *context, la_int64_t offset, int whence)
{
    dc_archive *a = context;
    int64_t base = whence == SEEK_END ? a->source->size : whence == SEEK_CUR ? a->position : 0;
    (void)reader;
    return dc_in_range(offset, -base, INT64_MAX / 2) ? (a->position = base + offset) : ARCHIVE_FATAL;
}

bool dc_archive_fail(dc_archive *a, dc_error *err)
{
    const char *cause = dc_libarchive.archive_error_string(a->reader);
    a->broken = true;
    if (!dc_check_kept(&a->trouble, err))
        return false;
    /* As for the dictionary of an xz that is quite whole */
    if (dc_libarchive.archive_errno(a->reader) == ENOMEM)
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
    if (!zip) {
        for (size_t i = 0; i < filter_count; i++)
            if (filters[i](reader) != ARCHIVE_OK)
                return false;
        if (dc_libarchive.archive_read_support_format_tar(reader) != ARCHIVE_OK)
            return false;
        return dc_libarchive.archive_read_set_options(reader, "read_concatenated_archives") == ARCHIVE_OK;
    }
    if (restarted)
        return dc_libarchive.archive_read_support_format_zip_streamable(reader) == ARCHIVE_OK;
    if (dc_libarchive.archive_read_support_format_zip_seekable(reader) != ARCHIVE_OK)
        return false;
    return dc_libarchive.archive_read_set_seek_callback(reader, on_seek) == ARCHIVE_OK;
}

static bool make_reader(dc_archive *a, dc_error *err)
{
    struct archive *reader = dc_libarchive.archive_read_new();

    if (!reader)
        return dc_fail_memory(err);
    dc_libarchive.archive_read_free(a->reader);
    a->reader = reader;
    if (!configure(reader, a->zip, a->restarted))
        return dc_fail(err, DC_SYSTEM, "libarchive cannot be set up to read it");
    return true;
}

bool dc_archive_start_reader(dc_archive *a)
{
    return dc_libarchive.archive_read_open2(a->reader, a, NULL, dc_archive_fetch, on_skip, NULL) ==
           ARCHIVE_OK;
}

bool dc_archive_replace_reader(dc_archive *a, dc_error *err)
{
    if (!make_reader(a, err))
        return false;
    if (!dc_archive_start_reader(a))
        return dc_archive_fail(a, err);
    return true;
}

/* libarchive does not find a directory that a long comment follows. */
static bool begin_zip(dc_archive *a, const uint8_t *start, dc_error *err)
{
    if (start[2] == 5)
        return dc_fail(err, DC_FOREIGN, "the zip is empty");
    a->was_spooled = !a->source->seekable;
    if (!dc_source_make_seekable(a->source, err))
        return false;
    if (!dc_zip_map_read(&a->map, a->source, a->limits, err) && !dc_salvage(err, &a->bad_start))
        return false;
    if (a->map.lacks_checksums)
        dc_libarchive.archive_read_set_options(a->reader, "ignorecrc32");
    a->restarted = !a->map.has_directory || !dc_archive_start_reader(a);
    return true;
}

static bool begin(dc_archive *a, dc_error *err)
{
    uint8_t start[TAR_BLOCK];
    size_t size;

    if (!dc_source_peek(a->source, 0, start, sizeof start, &size, err))
        return false;
    if (!size)
        return dc_fail(err, DC_FOREIGN, "the file is empty");
    a->zip = dc_starts_with(start, size, "PK\3\4") || dc_starts_with(start, size, "PK\5\6");
    if (!load(err))
        return false;
    if (!(a->block = malloc(BLOCK)))
        return dc_fail_memory(err);
    if (!make_reader(a, err))
        return false;
    return a->zip ? begin_zip(a, start, err) : dc_tar_begin(a, start, size, err);
}

dc_archive *dc_archive_open(dc_source *source, const dc_limits *limits, dc_error *err)
{
    dc_archive *a = dc_alloc(sizeof *a, err);

    if (!a)
        return NULL;
    a->source = source;
    a->limits = limits;
    if (begin(a, err))
        return a;
    dc_archive_close(a);
    return NULL;
}

void dc_archive_close(dc_archive *a)
{
    if (!a)
        return;
    if (a->reader)
        dc_libarchive.archive_read_free(a->reader);
    dc_gzip_close(a->gzip);
    dc_zip_map_free(&a->map);
    dc_links_free(&a->links);
    dc_map_free(&a->located_names);
    dc_arena_free(&a->names);
    free(a->located.at);
    free(a->block);
    free(a);
}

int64_t dc_archive_position(const dc_archive *archive)
{
    return archive->base + DC_MAX(dc_libarchive.archive_filter_bytes(archive->reader, 0), 0);
}

void dc_archive_list_folders(dc_archive *archive)
{
    archive->lists_folders = true;
}

bool dc_archive_is_broken(const dc_archive *archive)
{
    return archive->broken;
}

bool dc_archive_describe(dc_archive *a, struct archive_entry *entry, dc_error *err)
{
    dc_member *m = &a->member;
    unsigned type = dc_libarchive.archive_entry_filetype(entry);

    *m = (dc_member){dc_libarchive.archive_entry_pathname(entry), DC_MEMBER_FILE,
                     dc_libarchive.archive_entry_hardlink(entry),
                     DC_MAX(dc_libarchive.archive_entry_size(entry), 0), -1};
    if (!m->name)
        return dc_archive_fail(a, err);
    a->is_sparse = dc_libarchive.archive_entry_sparse_count(entry) > 0;
    if (m->target && !m->size)
        m->type = DC_MEMBER_HARD_LINK;
    else if (type != AE_IFREG && !m->target)
        m->type = type == AE_IFLNK ? DC_MEMBER_SYMBOLIC_LINK : DC_MEMBER_SPECIAL;
    else if (a->in_place && !a->is_sparse && m->size <= a->source->size - dc_archive_position(a))
        m->offset = dc_archive_position(a);
    a->small_run = (size_t)m->size > DC_SMALL_MEMBER ? 0 : a->small_run + 1;
    a->unread = !a->map.has_directory;
    m->type = type == AE_IFDIR ? DC_MEMBER_FOLDER : m->type;
    return true;
}

bool dc_archive_can_resume(const dc_archive *archive)
{
    return archive->astray || archive->held || archive->lost;
}

static bool read_zip_header(dc_archive *a, const dc_zip_entry *listed, dc_error *err)
{
    struct archive_entry *entry;
    dc_member *m = &a->member;

    if (a->restarted) {
        a->base = a->position = listed->offset;
        if (!dc_archive_replace_reader(a, err))
            return false;
    }
    int code = dc_libarchive.archive_read_next_header(a->reader, &entry);
    if (!DC_IS_ONE_OF(code, ARCHIVE_OK, ARCHIVE_WARN))
        return dc_archive_fail(a, err);
    if (!dc_archive_describe(a, entry, err))
        return false;
    if (listed->is_link) /* which only the directory tells */
        m->type = DC_MEMBER_SYMBOLIC_LINK;
    if (a->restarted && !m->size) /* a writer that could not seek states it after the data */
        m->size = DC_MAX(listed->size, 0);
    if (m->type == DC_MEMBER_FILE && listed->size >= 0 && m->size != listed->size)
        return dc_fail_at(err, listed->offset,
                          "damaged at byte %" PRId64 ": a member's size is not as the directory lists it",
                          listed->offset);
    return true;
}

bool dc_archive_skip_unread(dc_archive *a, dc_error *err)
{
    if (a->unread && dc_libarchive.archive_read_data_skip(a->reader) != ARCHIVE_OK)
        return dc_archive_fail(a, err);
    a->unread = false;
    return true;
}

static bool read_zip_entry(dc_archive *a, bool *found, dc_error *err)
{
    dc_zip_entry listed;

    if (!dc_archive_skip_unread(a, err))
        return false;
    if (!dc_zip_map_next(&a->map, a->source, dc_archive_position(a), &listed, found, err))
        return false;
    return *found ? read_zip_header(a, &listed, err) : true;
}

static bool next_in_zip(dc_archive *a, bool *found, dc_error *err)
{
    locale_t before = uselocale(utf8);
    bool ok = read_zip_entry(a, found, err);

    uselocale(before);
    a->broken = !ok;
    a->lost = false;
    if (!ok) {
        a->unread = false;
        a->restarted = true;
        a->lost = err->fault == DC_DAMAGED && !a->trouble.fault;
    }
    return ok;
}

static bool next_entry(dc_archive *a, bool *found, dc_error *err)
{
    if (!a->bad_start.fault)
        return a->broken ? dc_archive_fail(a, err) : (a->zip ? next_in_zip : dc_tar_next)(a, found, err);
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
    if (!room)
        return dc_fail_memory(err);
    bool ok = dc_source_need(a->source, m->offset, room, (size_t)m->size, "a member", err);
    into->size -= ok ? 0 : (size_t)m->size;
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
        int code = dc_libarchive.archive_read_data_block(a->reader, &block, &size, &offset);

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
            dc_archive_fail(a, err);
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
    return m->offset >= 0 && (size_t)m->size > DC_SMALL_MEMBER ? read_in_place(a, m, into, err)
                                                               : read_through(a, into, err);
}

void dc_archive_put_versions(dc_buffer *out)
{
    dc_error err;
    dc_buffer_printf(out, "%s\n", load(&err) ? dc_libarchive.archive_version_string() : err.text);
    dc_gzip_put_version(out);
}
