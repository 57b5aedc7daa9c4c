#include "archive/writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "archive/deflate.h"
#include "base/library.h"
#include "base/size.h"
#include "base/text.h"

#define FUNCTIONS(X)                                                                                         \
    X(archive_entry_copy_pathname)                                                                           \
    X(archive_entry_free)                                                                                    \
    X(archive_entry_new)                                                                                     \
    X(archive_entry_set_mode)                                                                                \
    X(archive_entry_set_mtime)                                                                               \
    X(archive_entry_set_size)                                                                                \
    X(archive_error_string)                                                                                  \
    X(archive_write_add_filter_bzip2)                                                                        \
    X(archive_write_add_filter_xz)                                                                           \
    X(archive_write_add_filter_zstd)                                                                         \
    X(archive_write_close)                                                                                   \
    X(archive_write_data)                                                                                    \
    X(archive_write_free)                                                                                    \
    X(archive_write_header)                                                                                  \
    X(archive_write_new)                                                                                     \
    X(archive_write_open)                                                                                    \
    X(archive_write_set_bytes_per_block)                                                                     \
    X(archive_write_set_format_gnutar)                                                                       \
    X(archive_write_set_format_zip)                                                                          \
    X(archive_write_set_options)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} lib;

#define TAR_BLOCK ((size_t)512)
#define TAR_NAME 100 /* bytes that a header holds; a longer name goes in a member ahead of it */
#define MTIME 86400  /* tar warns of 0 on extracting. In a zip, this is before its first date in any zone */

/* libarchive marks a zip's names as UTF-8 only in such a locale. */
static locale_t utf8;

struct dc_archive_writer {
    struct archive *archive;
    struct archive_entry *entry;
    bool zip;
    dc_byte_taker *take; /* NULL once it is to get no more */
    void *context;
    dc_deflater deflater; /* stands before the taker, for gzip */
    dc_error trouble;     /* from the taker, which libarchive would only paraphrase */
};

static void prepare(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool dc_packaging_for_name(const char *name, dc_packaging *packaging, dc_error *err)
{
    static const char *const known[] = {[DC_TAR_GZIP] = "gz tgz",
                                        [DC_TAR_BZIP2] = "bz2 tbz2 tbz",
                                        [DC_TAR_XZ] = "xz txz",
                                        [DC_TAR_ZSTD] = "zst zstd tzst",
                                        [DC_ZIP] = "zip"};
    const char *dot = strrchr(name, '.');
    dc_span extension = dc_span_of(dot ? dot + 1 : "");

    *packaging = DC_TAR;
    for (dc_packaging p = DC_TAR_GZIP; p <= DC_ZIP; p++)
        if (dc_span_is_listed(extension, known[p], ' '))
            *packaging = p;
    if (dc_span_is_listed(extension, "7z br lz lz4 lzma lzo rar z", ' '))
        return dc_fail(err, DC_INVALID, "expected .tar, .tar.gz, .tar.bz2, .tar.xz, .tar.zst or .zip");
    return true;
}

/* Data that does not compress grows, by under 1% in each of these. A zip has every name twice. */
size_t dc_packaged_bytes(dc_packaging packaging, const char *name, size_t size)
{
    size_t length = strlen(name), bytes = TAR_BLOCK + dc_round_up(size, TAR_BLOCK);

    if (length > TAR_NAME)
        bytes += TAR_BLOCK + dc_round_up(length + 1, TAR_BLOCK);
    return bytes + (packaging != DC_TAR ? bytes / 100 : 0) + (packaging >= DC_ZIP ? length : 0);
}

static la_ssize_t on_write(struct archive *archive, void *context, const void *bytes, size_t size)
{
    dc_archive_writer *w = context;
    (void)archive;
    /* After a failure the rest is swallowed, so that libarchive can still close and free its compressor. */
    if (w->take && !w->take(w->context, bytes, size, &w->trouble))
        w->take = NULL;
    return (la_ssize_t)size;
}

static bool check(dc_archive_writer *w, bool ok, dc_error *err)
{
    if (!w->take) {
        *err = w->trouble;
        return false;
    }
    const char *cause = ok ? NULL : lib.archive_error_string(w->archive);
    return ok || dc_fail(err, DC_SYSTEM, "%s", cause ? cause : "libarchive cannot write it");
}

/* GNU's tar format takes any name as it is, in any locale, and members of any size. Where libarchive lacks a
 * compressor it warns that it would run a program, which counts here as a failure. */
static bool configure(struct archive *archive, dc_packaging packaging, int workers)
{
    /* On two threads or more, xz gives the same bytes; each takes over 100 MB. */
    int threads = packaging == DC_TAR_XZ ? DC_CLAMP(workers, 2, 8) : workers;
    char options[32];
    const struct {
        int (*add_filter)(struct archive *archive);
        const char *options;
    } ways[] = {[DC_TAR_BZIP2] = {lib.archive_write_add_filter_bzip2, NULL},
                [DC_TAR_XZ] = {lib.archive_write_add_filter_xz, "xz:threads="},
                [DC_TAR_ZSTD] = {lib.archive_write_add_filter_zstd, "zstd:threads="},
                [DC_STORED_ZIP] = {NULL, "zip:compression=store"}},
      *way = &ways[packaging];

    if ((packaging >= DC_ZIP ? lib.archive_write_set_format_zip
                             : lib.archive_write_set_format_gnutar)(archive) != ARCHIVE_OK)
        return false;
    if (way->add_filter && way->add_filter(archive) != ARCHIVE_OK)
        return false;
    if (!way->options)
        return true;
    snprintf(options, sizeof options, "%s%.0d", way->options, way->add_filter ? threads : 0);
    return lib.archive_write_set_options(archive, options) == ARCHIVE_OK;
}

static bool start(dc_archive_writer *w, dc_packaging packaging, int workers, dc_error *err)
{
    static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libarchive.so.13", names, &lib, prepare, false};

    if (!dc_library_load(&library, err))
        return false;
    if (!(w->archive = lib.archive_write_new()) || !(w->entry = lib.archive_entry_new()))
        return dc_fail_memory(err);
    lib.archive_entry_set_mode(w->entry, AE_IFREG | 0644);
    lib.archive_entry_set_mtime(w->entry, MTIME, 0);
    lib.archive_write_set_bytes_per_block(w->archive, 0); /* so that it neither copies nor pads */
    if (!configure(w->archive, packaging, workers))
        return check(w, false, err);
    return check(w, lib.archive_write_open(w->archive, w, NULL, on_write, NULL) == ARCHIVE_OK, err);
}

dc_archive_writer *dc_archive_writer_open(dc_packaging packaging, int workers, dc_byte_taker *take,
                                          void *context, dc_error *err)
{
    dc_archive_writer *w = dc_alloc(sizeof *w, err);
    if (!w)
        return NULL;
    *w = (dc_archive_writer){.zip = packaging >= DC_ZIP, .take = take, .context = context};
    if (packaging == DC_TAR_GZIP) {
        w->deflater = (dc_deflater){workers, take, .context = context};
        w->take = dc_deflater_put;
        w->context = &w->deflater;
    }
    if (start(w, packaging, workers, err))
        return w;
    dc_archive_writer_free(w);
    return NULL;
}

bool dc_archive_writer_begin(dc_archive_writer *w, const char *name, size_t size, dc_error *err)
{
    locale_t before = uselocale(w->zip && dc_utf8_valid(name, strlen(name)) ? utf8 : (locale_t)0);

    lib.archive_entry_copy_pathname(w->entry, name);
    lib.archive_entry_set_size(w->entry, (la_int64_t)size);
    int code = lib.archive_write_header(w->archive, w->entry);
    uselocale(before);
    return check(w, code == ARCHIVE_OK, err);
}

bool dc_archive_writer_put(dc_archive_writer *w, const void *bytes, size_t size, dc_error *err)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = DC_MIN(size - done, DC_GIB); /* libarchive takes at most INT_MAX at a time */
        la_ssize_t written = lib.archive_write_data(w->archive, (const char *)bytes + done, step);
        if (!check(w, written == (la_ssize_t)step, err))
            return false;
    }
    return true;
}

bool dc_archive_writer_finish(dc_archive_writer *w, dc_error *err)
{
    if (!check(w, lib.archive_write_close(w->archive) == ARCHIVE_OK, err))
        return false;
    return !w->deflater.take || dc_deflater_finish(&w->deflater, err);
}

void dc_archive_writer_free(dc_archive_writer *w)
{
    if (!w)
        return;
    w->take = NULL;
    if (w->archive)
        lib.archive_write_free(w->archive);
    if (w->entry)
        lib.archive_entry_free(w->entry);
    dc_deflater_free(&w->deflater);
    free(w);
}
