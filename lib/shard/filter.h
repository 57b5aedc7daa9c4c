/* --where on a shard's sample. */
#pragma once

#include "field/subject.h"
#include "shard/sample.h"

/* The sample was read with this filter in its request. With `salvage`, a damaged member is left unseen. */
bool dc_sample_test(const dc_shard_sample *sample, const dc_member_filter *filter, bool salvage,
                    const dc_limits *limits, bool *keeps, dc_error *err);
