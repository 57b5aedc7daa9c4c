/* shardcat pack. */
#pragma once

#include "pack/recode.h"
#include "pack/shard_set.h"
#include "run/run.h"

typedef struct {
    int format;
    int64_t max_count; /* 0 if not given, in both */
    size_t max_bytes;
    bool shuffle;
    dc_locator labels;
    bool label_by_folder;
    dc_recoding recoding;
    /* Is told of each shard once it is whole, with the reporter's context and under its rules. */
    void (*written)(void *context, const char *path);
} dc_pack_options;

bool dc_pack_options_finish(dc_pack_options *options, const dc_run_options *run, dc_error *err);
dc_tally dc_shardcat_pack(const dc_run_options *run, const dc_pack_options *options,
                          const dc_reporter *reporter);
