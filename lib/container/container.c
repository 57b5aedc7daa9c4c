#include "container/container.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "container/peek.h"

#define ROW(...)                                                                                             \
    &(const dc_container_type)                                                                               \
    {                                                                                                        \
        __VA_ARGS__                                                                                          \
    }

/* Plain containers, none of which can name another file. The first that has a name takes it. */
const dc_container_type *const dc_container_types[] = {
    &dc_mp4,
    &dc_fragmented_mp4,
    &dc_matroska,
    &dc_avi,
    &dc_mpeg_ts,
    &dc_mpeg_ps,
    &dc_mpeg_video,
    &dc_flv,
    &dc_ogg,
    &dc_asf,
    &dc_mxf,
    &dc_gif,
    &dc_y4m,
    &dc_dv,
    &dc_annex_b,
    &dc_mjpeg,
    &dc_wav,
    &dc_flac,
    &dc_mp3,
    &dc_adts,
    &dc_ac3,
    &dc_amr,
    &dc_caf,
    &dc_wavpack,
    &dc_ape,
    &dc_tta,
    ROW("nut,obu,av1", .traits = 0),
    ROW("m4v", .traits = DC_OPEN_ENDED),
    ROW("ivf", .blank_at = dc_blank_tail),
    ROW("apng,rm,wtv", .traits = DC_NEEDS_SEEKING),
    NULL,
};

static const dc_container_type *type_of(const AVInputFormat *format)
{
    const dc_container_type *const *type = dc_container_types;
    while (*type && !dc_av.av_match_list(format->name, (*type)->names, ','))
        type++;
    return *type;
}

static bool fail_unknown(const dc_buffer *head, const AVInputFormat *format, int score, dc_error *err)
{
    if (!head->size)
        return dc_fail(err, DC_FOREIGN, "the file is empty");
    if (dc_looks_like_web_page(head->data, head->size))
        return dc_fail(err, DC_FOREIGN, "not video or audio: it holds a web page");
    if (format && strstr(format->name, "_pipe"))
        return dc_fail(err, DC_FOREIGN, "not video or audio: it is a still picture");
    if (format && score >= AVPROBE_SCORE_EXTENSION)
        return dc_fail(err, DC_UNSUPPORTED, "its format, %s, is not one that decant reads",
                       format->long_name ? format->long_name : format->name);
    return dc_fail(err, DC_FOREIGN, "not video or audio: its format is not recognised");
}

/* A streaming writer leaves an AIFF's length at 0, and FFmpeg 7.1 knows none that is too short for its kind.
 */
static void mend_signature(dc_buffer *head)
{
    if (head->size >= 8 && memcmp(head->data, "FORM\0\0\0\0", 8) == 0)
        head->data[7] = 4;
}

static bool probe(dc_source *source, dc_buffer *head, dc_container *container, dc_error *err)
{
    int score = 0;

    for (size_t size = DC_FIRST_PROBE;; size *= 2) {
        if (!dc_buffer_scratch(head, size + AVPROBE_PADDING_SIZE))
            return dc_fail_memory(err);
        if (!dc_source_peek(source, 0, head->data, size, &head->size, err))
            return false;
        memset(head->data + head->size, 0, AVPROBE_PADDING_SIZE);
        mend_signature(head);
        container->format =
            dc_av.av_probe_input_format3(&(AVProbeData){"", head->data, (int)head->size, NULL}, 1, &score);
        if (!container->format)
            score = 0;
        if (score > AVPROBE_SCORE_RETRY)
            break;
        /* An ID3 tag with a cover in it can be far longer than any other format's signature. */
        size_t most = memcmp(head->data, "ID3", 3) == 0 ? 32 * DC_LAST_PROBE : DC_LAST_PROBE;
        if (head->size < size || size >= most)
            break;
    }
    container->type = score > 1 ? type_of(container->format) : NULL;
    if (!container->type)
        fail_unknown(head, container->format, score, err);
    return container->type != NULL;
}

bool dc_container_identify(dc_source *source, dc_container *container, dc_error *err)
{
    dc_buffer head = {0};

    if (!source->seekable) /* other threads may be reading a file */
        source->keep_tail = true;
    bool ok = probe(source, &head, container, err);
    dc_buffer_free(&head);
    if (!ok)
        return false;
    container->traits = container->type->traits;
    if (container->traits & DC_NEEDS_SEEKING && !dc_source_make_seekable(source, err))
        return false;
    if (!container->type->prepare)
        return true;
    return container->type->prepare(container, source, err);
}

void dc_container_add_patch(dc_container *container, dc_patch patch)
{
    if (container->patch_count < DC_MOST_PATCHES)
        container->patches[container->patch_count++] = patch;
}

void dc_container_apply_patches(const dc_container *container, int64_t offset, uint8_t *bytes, size_t size)
{
    for (const dc_patch *p = container->patches; p < container->patches + container->patch_count; p++)
        for (int i = 0; i < p->size; i++)
            if (dc_in_range(p->at + i - offset, 0, (int64_t)size - 1))
                bytes[p->at + i - offset] = p->bytes[i];
}

bool dc_container_check_end(const dc_container_type *type, const dc_ending *ending, dc_error *err)
{
    int64_t size = ending->source->size;

    if (size < 0)
        return true;
    int64_t needed = type->stated_size ? type->stated_size(ending) : -1;
    if (needed > size)
        return dc_fail_at(err, size,
                          "the file is cut: it has %" PRId64 " bytes and should have at least %" PRId64, size,
                          needed);
    bool is_open = needed < 0 && type->traits & DC_OPEN_ENDED;
    if (is_open && dc_ends_in_web_page(ending->source))
        return dc_fail_at(err, DC_MAX(ending->last_pos, 0), "the file is cut: it ends in a web page");
    int64_t blank = type->blank_at ? type->blank_at(ending) : -1;
    if (blank >= 0)
        return dc_fail_at(err, blank, "damaged near byte %" PRId64 ": part of the file is blank or lost",
                          blank);
    return true;
}
