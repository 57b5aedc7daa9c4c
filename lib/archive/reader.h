/* Inside archive/: what archive.c, which drives libarchive, shares with tar.c. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "archive/links.h"
#include "archive/zip_map.h"
#include "base/library.h"
#include "io/gzip.h"

#define DC_ARCHIVE_FUNCTIONS(X)                                                                              \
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

extern struct dc_libarchive_functions {
    DC_ARCHIVE_FUNCTIONS(DC_LIBRARY_POINTER)
} dc_libarchive;

#define TAR_BLOCK 512
#define END_MARKER 1024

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
    size_t filled;    /* of `block`, which ends at that position */
    size_t small_run; /* how many members in a row have been too small to read apart */
    /* In a plain tar: where the latest of any joined ones starts, and the zeros where a header is due */
    bool plain;
    int64_t joined_at, zeros_from, zeros_to;
    /* Where the latest member's data ends, or 0 if it has none; and how far its last few bytes are zeros */
    int64_t data_end, blank_to;
    dc_error trouble; /* from the source, which libarchive would only paraphrase */
    dc_member member;

    dc_links links;

    /* For dc_archive_locate */
    bool was_spooled, is_sparse;
    dc_map located_names;
    dc_arena names;
    DC_VECTOR(dc_member_place) located;

    uint8_t *block;
};

la_ssize_t dc_archive_fetch(struct archive *reader, void *context, const void **bytes);
bool dc_archive_start_reader(dc_archive *a);
bool dc_archive_replace_reader(dc_archive *a, dc_error *err);
bool dc_archive_skip_unread(dc_archive *a, dc_error *err);
bool dc_archive_describe(dc_archive *a, struct archive_entry *entry, dc_error *err); /* in a->member */
bool dc_archive_fail(dc_archive *a, dc_error *err); /* with the source's cause, or else libarchive's */

bool dc_tar_begin(dc_archive *a, const uint8_t *start, size_t size, dc_error *err);
bool dc_tar_next(dc_archive *a, bool *found, dc_error *err);
void dc_tar_look_for_zeros(dc_archive *a); /* in `block`, before it is filled again */
