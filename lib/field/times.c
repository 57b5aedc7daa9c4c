#include "field/times.h"

#include "base/text.h"

bool dc_add_times(dc_record *record, const char *field, const dc_shape *shape, dc_ratio timebase,
                  dc_times_tensors *to)
{
    to->index = dc_record_add(record, field, "index", DC_I64, shape, NULL);
    to->pts = dc_record_add(record, field, "pts", DC_I64, shape, NULL);
    to->seconds = dc_record_add(record, field, "pts_seconds", DC_F64, shape, NULL);
    to->durations = dc_record_add(record, field, "duration_seconds", DC_F64, shape, NULL);
    dc_record_set(record, field, "timebase", dc_ratio_text(timebase).text);
    return !record->failed;
}

void dc_set_times(const dc_times_tensors *to, size_t place, int64_t index, int64_t pts, int64_t start,
                  int64_t end, dc_ratio unit)
{
    to->index[place] = index;
    to->pts[place] = pts;
    to->seconds[place] = (double)start * (double)unit.num / (double)unit.den;
    to->durations[place] = (double)(end - start) * (double)unit.num / (double)unit.den;
}

void dc_add_frame_times(dc_record *record, const char *field, const dc_timeline *timeline,
                        const int64_t *frames, const dc_shape *shape)
{
    dc_times_tensors to;
    size_t count = dc_add_times(record, field, shape, timeline->timebase, &to)
                       ? dc_element_count(shape->rank, shape->sides)
                       : 0;

    for (size_t i = 0; i < count; i++) {
        const dc_frame_time *time = &timeline->frames.at[frames[i]];
        dc_set_times(&to, i, frames[i], time->pts, time->ticks, dc_timeline_ticks(timeline, frames[i] + 1),
                     timeline->timebase);
    }
    dc_record_set(record, field, "fps", dc_ratio_text(timeline->fps).text);
}
