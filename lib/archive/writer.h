/* Writing a tar, plain or compressed, or a zip, through libarchive. The bytes depend on the members' names
 * and contents alone. */
#pragma once

#include "base/buffer.h"

#define DC_TAR_END_BYTES 1024

typedef enum {
    DC_TAR,
    DC_TAR_GZIP,
    DC_TAR_BZIP2,
    DC_TAR_XZ,
    DC_TAR_ZSTD,
    DC_ZIP,
    DC_STORED_ZIP
} dc_packaging;

/* What a file's name asks for: a plain tar unless it says otherwise. */
bool dc_packaging_for_name(const char *name, dc_packaging *packaging, dc_error *err);
/* The most that a member can add to an archive; for a plain tar, exactly what it adds. */
size_t dc_packaged_bytes(dc_packaging packaging, const char *name, size_t size);

typedef struct dc_archive_writer dc_archive_writer;
typedef bool dc_byte_taker(void *context, const void *bytes, size_t size, dc_error *err);

dc_archive_writer *dc_archive_writer_open(dc_packaging packaging, int workers, dc_byte_taker *take,
                                          void *context, dc_error *err);
/* Starts a member, whose `size` bytes must then be put. */
bool dc_archive_writer_begin(dc_archive_writer *writer, const char *name, size_t size, dc_error *err);
bool dc_archive_writer_put(dc_archive_writer *writer, const void *bytes, size_t size, dc_error *err);
bool dc_archive_writer_finish(dc_archive_writer *writer, dc_error *err);
/* Gives the taker nothing more, finished or not. */
void dc_archive_writer_free(dc_archive_writer *writer);
