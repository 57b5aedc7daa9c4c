#include "shard/scan.h"

static bool scan_sample(dc_shard *shard, const dc_scan *scan, dc_sample_place *place, dc_shard_places *places,
                        bool *found, dc_error *err)
{
    dc_shard_request request = {scan->fields, .names_only = !scan->fields, .place = place};
    dc_shard_sample sample = {0};
    bool keeps = true, ok = dc_shard_next(shard, &request, &sample, found, err);

    if (ok && *found && scan->see)
        ok = scan->see(scan->context, shard, &sample, &keeps, err);
    if (ok && *found && keeps)
        ok = dc_shard_places_add(places, place, err);
    places->is_subset |= !keeps;
    dc_shard_sample_free(&sample);
    return ok;
}

bool dc_scan_shard(dc_shard *shard, const dc_scan *scan, dc_shard_places *places, dc_error *err)
{
    const dc_listed_shard *listed = shard->roll.listed;
    dc_sample_place place = {0};
    bool ok = true;

    *places = (dc_shard_places){.is_streamed = !dc_archive_has_places(shard->archive),
                                .is_subset = listed && listed->index->is_subset};
    for (bool found = true; ok && found;)
        ok = scan_sample(shard, scan, &place, places, &found, err);
    places->bytes = DC_MAX(shard->file->source.size, shard->file->source.taken);
    dc_sample_place_free(&place);
    return ok;
}
