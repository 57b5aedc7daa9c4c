#include "pack/media.h"

/* Nothing is emitted, so the task can be one of its own, with the member's input. */
static dc_transcoder start(dc_recoder *r, const dc_transcoding *options, dc_task *task, const dc_input *input)
{
    *task = (dc_task){r->task->run, input, .epoch = r->task->epoch, .done = 1};
    dc_buffer_clear(&r->scratch->encoded);
    return (dc_transcoder){r->job, task, options, .file = &r->scratch->encoded};
}

bool dc_recode_media(dc_recoder *r, const dc_transcoding *options, const dc_input *input,
                     const uint8_t *bytes, size_t size, const char **extension, dc_error *err)
{
    dc_task task;
    dc_transcoder t = start(r, options, &task, input);
    dc_media *media = dc_transcoder_open_media(
        &t, (dc_media_request){.bytes = bytes, .framing = &r->framing, .size = size}, err);

    if (!media)
        return false;
    if (!dc_video_has_frames(media->video) && r->options->to_audio)
        t.options = &r->options->audio;
    *extension = t.options->encoding.extension;
    bool ok = dc_transcode_prepare(&t, media, err) && dc_transcode_media(&t, media, err);
    r->losses |= t.losses;
    dc_transcoder_close(&t);
    dc_media_release(media);
    return ok;
}

bool dc_encode_clip(dc_recoder *r, const dc_transcoding *options, const dc_footage *footage, size_t clip,
                    dc_error *err)
{
    dc_task task;
    dc_record_transcoder t = {start(r, options, &task, r->task->input), .framing = &r->framing};

    if (dc_given(options->selection.fps))
        return dc_fail(err, DC_INVALID,
                       "--fps chooses from media, and this is a record; give it to the tool that made it");
    bool ok = dc_transcode_clip(&t, footage, clip, false, err) && dc_record_transcoder_end(&t, err);
    r->losses |= t.transcoder.losses;
    dc_record_transcoder_drop(&t);
    return ok;
}
