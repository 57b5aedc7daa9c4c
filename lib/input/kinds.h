/* Kinds of file, by their extensions. Content decides how a file is read; these choose from folders and
 * shards. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *noun;       /* "video" */
    const char *extensions; /* in lower case, separated by spaces; NULL for every file */
    bool is_shards;         /* so the command line may have brace patterns and pipe: commands */
} dc_file_kind;

extern const dc_file_kind dc_video_files, dc_media_files, dc_picture_files, dc_record_files, dc_shard_files;

bool dc_has_extension(const char *path, const char *extensions);
