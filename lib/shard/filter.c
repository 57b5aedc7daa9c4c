#include "shard/filter.h"

static bool add_part(dc_buffer *subject, const dc_shard_sample *sample, size_t number,
                     const dc_member_filter *filter, const dc_limits *limits, dc_error *err)
{
    const dc_sample_part *part = &sample->parts.at[number];
    dc_buffer bytes = {0};

    if (part->spoilt || part->where == DC_PART_UNREAD)
        return dc_fail(err, DC_DAMAGED, "it is cut, or fails its checksum");
    bool ok = dc_limit_member(limits, part->size, err) &&
              dc_sample_read(sample, part, dc_buffer_extend(&bytes, part->size + 1), err) &&
              dc_subject_add_member(subject, filter, dc_sample_field(sample, number), bytes.data, part->size,
                                    limits, err);
    dc_buffer_free(&bytes);
    return ok;
}

static bool add_parts(dc_buffer *subject, const dc_shard_sample *sample, const dc_member_filter *filter,
                      bool salvage, const dc_limits *limits, dc_error *err)
{
    for (size_t i = 0; i < sample->parts.count; i++) {
        const char *field = dc_sample_field(sample, i);
        if (!dc_filter_reads(filter, field) || add_part(subject, sample, i, filter, limits, err))
            continue;
        if (!salvage || err->fault != DC_DAMAGED)
            return dc_context(err, "%s", field);
    }
    return true;
}

bool dc_sample_test(const dc_shard_sample *sample, const dc_member_filter *filter, bool salvage,
                    const dc_limits *limits, bool *keeps, dc_error *err)
{
    dc_buffer subject = {0};
    bool ok = dc_check_kept(&sample->flaw, err) &&
              add_parts(&subject, sample, filter, salvage, limits, err) &&
              dc_subject_test(&subject, filter->where, dc_sample_key(sample), keeps, err);

    dc_buffer_free(&subject);
    return ok || dc_context(err, "%s", dc_sample_key(sample));
}
