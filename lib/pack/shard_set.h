/* The names of a set of shards and of their index, and the shards that stand there from an earlier run. */
#pragma once

#include <sys/types.h>

#include "archive/writer.h"
#include "io/pattern.h"
#include "pack/labels.h"
#include "shard/index_writer.h"

enum { DC_WEBDATASET, DC_PADDLE };

extern const char *const dc_pack_format_names[];

typedef struct {
    int64_t number; /* -1 for the index */
    dev_t device;
    ino_t inode;
    int64_t size;
} dc_old_file;

typedef struct {
    int format;
    dc_packaging packaging;
    bool numbered;
    dc_buffer text; /* of the pattern */
    dc_pattern pattern;
    dc_buffer stem;  /* what all the names begin with */
    dc_buffer index; /* its path; empty where the one shard goes to a pipe or a device */
    dc_index_writer writer;
    dc_buffer entries;      /* of Paddle's list */
    dc_part part, old_part; /* for the index, and from the old one */

    DC_VECTOR(dc_old_file) old; /* by number */
    dc_map old_names;           /* the last parts of their paths */
    dc_map indexed;             /* the old index: from how it names each shard to its size, or 0 */
    dc_arena arena;
} dc_shard_set;

/* `output` is what followed -o. The set must be closed even after a failure, which is misuse. */
bool dc_shard_set_open(dc_shard_set *shard_set, const char *output, int format, dc_error *err);
void dc_shard_set_close(dc_shard_set *shard_set);
/* Valid until the next call; NULL if memory ran out. */
const char *dc_shard_set_path(dc_shard_set *shard_set, int64_t number, dc_error *err);

/* Looks for what an earlier run left. */
bool dc_shard_set_survey(dc_shard_set *shard_set, dc_error *err);
/* Whether `path` is one of those files. Only if `thorough` is it known under another name. */
bool dc_shard_set_holds(const dc_shard_set *shard_set, const char *path, bool thorough);

/* Whether the shards go to this folder, or to one within it. */
bool dc_shard_set_is_in(dc_shard_set *shard_set, const char *folder);

/* Notes a finished shard for the index. */
bool dc_shard_set_add(dc_shard_set *shard_set, const char *path, dc_error *err);
bool dc_shard_set_write_index(dc_shard_set *shard_set, const dc_classes *classes, dc_error *err);

/* Old shards from number `count` on would be read along with the new ones. If `may_remove`, those that the
 * old index lists go. Those and any that stay get a warning. */
void dc_shard_set_clear_stale(dc_shard_set *shard_set, int64_t count, bool may_remove,
                              dc_problem_handler *on_problem, void *context);
