#include "video/shared.h"

#include <stdlib.h>

dc_shared_file *dc_shared_take(dc_shared_files *files, size_t number, dc_error *err)
{
    pthread_mutex_lock(&files->lock);
    dc_shared_file **link = &files->latest;
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    dc_shared_file *file = *link;
    if (file)
        *link = file->next;
    else if ((file = dc_alloc(sizeof *file, err)))
        *file = (dc_shared_file){.number = number,
                                 .opening = PTHREAD_MUTEX_INITIALIZER,
                                 .source = DC_NO_SOURCE,
                                 .audio.lock = PTHREAD_MUTEX_INITIALIZER};
    if (file) {
        file->holders++;
        file->next = files->latest;
        files->latest = file;
    }
    pthread_mutex_unlock(&files->lock);
    return file;
}

static bool scan(dc_shared_file *file, const dc_video_options *options, dc_error *err)
{
    if (!dc_source_make_seekable(&file->source, err) ||
        !(file->video = dc_video_open(&file->source, options, err)))
        return false;
    if (!dc_video_has_frames(file->video) || !dc_video_index(file->video, err))
        return false;
    dc_video_share(file->video);
    dc_reader *reader = dc_video_borrow_reader(file->video, 0, err);
    const dc_frame *first = reader ? dc_reader_get(reader, 0, NULL, 0, err) : NULL;
    bool ok = first && dc_video_describe(file->video, first, &file->info, err);
    dc_video_return_reader(file->video, reader);
    return ok;
}

void dc_shared_scan(dc_shared_file *file, const dc_video_options *options)
{
    dc_error met_again_by_each_row;

    if (scan(file, options, &met_again_by_each_row)) {
        file->as_scanned = file->source;
        return;
    }
    dc_video_close(file->video);
    file->video = NULL;
}

void dc_shared_return(dc_shared_files *files, dc_shared_file *file, size_t kept)
{
    dc_shared_file *closing = NULL;

    pthread_mutex_lock(&files->lock);
    if (file)
        file->holders--;
    for (dc_shared_file **link = &files->latest; (file = *link);) {
        if (file->holders || kept) {
            kept -= !file->holders;
            link = &file->next;
            continue;
        }
        *link = file->next;
        file->next = closing;
        closing = file;
    }
    pthread_mutex_unlock(&files->lock);
    while ((file = closing)) {
        closing = file->next;
        dc_shared_audio_free(&file->audio);
        dc_video_close(file->video);
        dc_source_close(&file->source);
        free(file);
    }
}
