#include "field/times.h"

#include "base/text.h"

static double seconds_of(int64_t ticks, dc_ratio timebase)
{
    return (double)ticks * (double)timebase.num / (double)timebase.den;
}

void dc_add_frame_times(dc_record *record, const char *field, const dc_timeline *timeline,
                        const int64_t *frames, const dc_shape *shape)
{
    size_t count = dc_element_count(shape->rank, shape->sides);
    int64_t *index = dc_record_add(record, field, "index", DC_I64, shape, NULL);
    int64_t *pts = dc_record_add(record, field, "pts", DC_I64, shape, NULL);
    double *seconds = dc_record_add(record, field, "pts_seconds", DC_F64, shape, NULL);
    double *durations = dc_record_add(record, field, "duration_seconds", DC_F64, shape, NULL);

    for (size_t i = 0; index && pts && seconds && durations && i < count; i++) {
        const dc_frame_time *time = &timeline->frames.at[frames[i]];
        index[i] = frames[i];
        pts[i] = time->pts;
        seconds[i] = seconds_of(time->ticks, timeline->timebase);
        durations[i] =
            seconds_of(dc_timeline_ticks(timeline, frames[i] + 1) - time->ticks, timeline->timebase);
    }
    dc_record_set(record, field, "timebase", dc_ratio_text(timeline->timebase).text);
    dc_record_set(record, field, "fps", dc_ratio_text(timeline->fps).text);
}
