#include "shard/scan.h"

static bool offer(dc_shard *shard, const dc_scan *scan, dc_shard_sample *sample, const dc_sample_place *place,
                  dc_shard_places *places, dc_error *err)
{
    bool keeps = true;

    if (scan->see && !scan->see(scan->context, shard, sample, &keeps, err))
        return false;
    places->is_subset |= !keeps;
    return keeps ? dc_shard_places_add(places, place, err) : true;
}

bool dc_scan_shard(dc_shard *shard, const dc_scan *scan, dc_shard_places *places, dc_error *err)
{
    const dc_listed_shard *listed = shard->roll.listed;
    dc_sample_place place = {0};
    dc_shard_request request = {.names_only = true, .filter = scan->filter, .place = &place};
    bool ok = true;

    *places = (dc_shard_places){.is_streamed = !dc_archive_has_places(shard->archive),
                                .is_subset = listed && listed->index->is_subset};
    for (bool found = true; ok && found;) {
        dc_shard_sample sample = {0};
        ok = dc_shard_next(shard, &request, &sample, &found, err);
        if (ok && found)
            ok = offer(shard, scan, &sample, &place, places, err);
        dc_shard_sample_free(&sample);
    }
    places->bytes = DC_MAX(shard->file->source.size, shard->file->source.taken);
    dc_sample_place_free(&place);
    return ok;
}
