/* Files that several rows of a manifest name. Each is opened and scanned once, and stays open while rows use
 * it and for a while after, with decoders that a neighbouring segment can go on from. */
#pragma once

#include <pthread.h>

#include "video/video.h"

typedef struct dc_shared_file {
    struct dc_shared_file *next; /* used less lately */
    size_t number;
    int holders;
    pthread_mutex_t opening; /* for the next five, which its first holder sets and no other changes */
    bool is_tried;
    dc_source source, as_scanned; /* rows copy the second, since readers move the first's progress */
    dc_video *video; /* indexed; NULL if it has no frames or is damaged, and each row must see for itself */
    dc_video_info info;
    dc_shared_audio audio;
} dc_shared_file;

/* Zeroed to begin with, but for the lock. */
typedef struct {
    pthread_mutex_t lock;
    dc_shared_file *latest;
} dc_shared_files;

/* Holds the file of this number, which is new if it has not been tried. */
dc_shared_file *dc_shared_take(dc_shared_files *files, size_t number, dc_error *err);
/* For its first holder, once the source is open. */
void dc_shared_scan(dc_shared_file *file, const dc_video_options *options);
/* Closes the files that nobody holds, beyond the latest `kept`. `file` may be NULL. */
void dc_shared_return(dc_shared_files *files, dc_shared_file *file, size_t kept);
