#include "video/edits.h"

#include <stdlib.h>

#include "base/size.h"
#include "video/rate.h"

#define MOST_FRAMES (1 << 24) /* a few edits can repeat a great many */

static const dc_ratio millisecond = {1, 1000};

dc_ratio dc_edited_timebase(const dc_track *track)
{
    bool fits = true;

    for (size_t i = 0; i < track->edits.count; i++) {
        const dc_edit *edit = &track->edits.at[i];
        fits &= edit->speed.num <= 1;
        fits &= dc_ratio_div(edit->start, track->timebase).den == 1;
        fits &= dc_ratio_div(edit->end, track->timebase).den == 1;
    }
    bool is_fine = dc_ratio_compare(track->timebase, millisecond) <= 0;
    return fits || is_fine ? track->timebase : dc_ratio_mul(track->timebase, millisecond);
}

/* By the media's own clock, which need not start at 0. */
static dc_ratio media_time(const dc_timeline *media, int64_t frame)
{
    return dc_ratio_mul(dc_whole(media->frames.at[0].pts + dc_timeline_ticks(media, frame)), media->timebase);
}

static int64_t in_ticks(const dc_edited *edited, dc_ratio seconds)
{
    return dc_ratio_round(dc_ratio_div(seconds, edited->timeline.timebase));
}

static bool show(dc_edited *edited, const dc_timeline *media, int64_t frame, dc_ratio time, dc_error *err)
{
    size_t count = edited->frames.count;
    dc_shown_frame shown = {(int32_t)frame, (int32_t)count};

    if (count == MOST_FRAMES)
        return dc_fail(err, DC_LIMIT, "its edit list shows more than %d frames", MOST_FRAMES);
    if (count && edited->frames.at[count - 1].frame == frame - 1)
        shown.run = edited->frames.at[count - 1].run;
    if (!DC_PUSH(&edited->frames, shown))
        return dc_fail_memory(err);
    return dc_timeline_add(&edited->timeline, in_ticks(edited, time), 0, media->frames.at[frame].key, err);
}

/* Lengths are rounded, so a sliver of a frame at either end was not meant to be shown. */
static bool show_stretch(dc_edited *edited, const dc_timeline *media, const dc_edit *edit, dc_ratio sliver,
                         dc_error *err)
{
    dc_ratio since = dc_ratio_sub(dc_ratio_add(edit->from, sliver), media_time(media, 0));
    int64_t first = since.num > 0 ? dc_timeline_frame_at(media, since) : 0;
    dc_ratio last_start = dc_ratio_sub(edit->end, sliver);

    if (dc_ratio_compare(edit->from, media_time(media, dc_timeline_count(media))) >= 0 && edit->speed.num)
        return true;
    if (!edit->speed.num)
        return show(edited, media, first, edit->start, err);
    for (int64_t frame = first; frame < dc_timeline_count(media); frame++) {
        dc_ratio into = dc_ratio_div(dc_ratio_sub(media_time(media, frame), edit->from), edit->speed);
        dc_ratio time = into.num > 0 ? dc_ratio_add(edit->start, into) : edit->start;
        if (dc_ratio_compare(time, into.num > 0 ? last_start : edit->end) >= 0)
            break;
        if (!show(edited, media, frame, time, err))
            return false;
    }
    return true;
}

bool dc_apply_edits(dc_edited *edited, const dc_track *track, const dc_timeline *media, dc_error *err)
{
    const dc_edit_list *edits = &track->edits;
    dc_timeline *timeline = &edited->timeline;
    dc_ratio sliver = dc_ratio_min(edits->tick, dc_ratio_div((dc_ratio){1, 4}, media->fps));

    *timeline = (dc_timeline){.timebase = dc_edited_timebase(track), .fps = media->fps};
    for (size_t i = 0; i < edits->count; i++)
        if (!show_stretch(edited, media, &edits->at[i], sliver, err))
            return false;
    if (!timeline->frames.count)
        return dc_fail(err, DC_DAMAGED, "its edit list shows no frames");
    if (!dc_complete_timeline(timeline, track, err))
        return false;
    int64_t last = timeline->frames.at[timeline->frames.count - 1].ticks;
    timeline->end = DC_MAX(in_ticks(edited, edits->end) - timeline->frames.at[0].pts, last + 1);
    return true;
}

void dc_edited_free(dc_edited *edited)
{
    dc_timeline_free(&edited->timeline);
    free(edited->frames.at);
    *edited = (dc_edited){0};
}
