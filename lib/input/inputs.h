/* What the user named, turned into a list of inputs. */
#pragma once

#include <sys/stat.h>

#include "base/limits.h"
#include "input/classes.h"
#include "input/columns.h"
#include "input/index.h"
#include "input/kinds.h"
#include "input/locator.h"
#include "input/part.h"
#include "pixel/picture.h"
#include "select/selection.h"
#include "select/where.h"

typedef struct {
    char **paths;
    size_t path_count;
    dc_locator files_from, manifest, classes;
    dc_columns columns;
    bool takes_labels; /* the tool has another use for the last two, and checks them itself */
    bool nul;          /* names in that list end with NUL */
    dc_part part;
    dc_where *where;                /* chooses among a manifest's rows; may be NULL */
    bool has_samples;               /* or records, which the tool itself shows to that */
    DC_VECTOR(const char *) tables; /* the names of those lists, and of any other file that an option reads */
} dc_input_options;

/* What a manifest's row adds to an input. */
typedef struct {
    dc_window segment;
    size_t file;       /* the place in the list of the first row that names the same */
    bool is_shared;    /* some other row does */
    bool has_key;      /* of its own, rather than one made from its path */
    const char *label; /* NULL if it has none; a number in its plain spelling */
    bool label_is_int;
    int64_t label_value;
    const char *text; /* likewise */
    dc_box box;       /* none if it has no width */
    const char *meta; /* a JSON object of the other columns, or NULL */
} dc_row;

typedef struct {
    dc_locator source;
    const char *key;
    const char *name;    /* for messages: its source, after any table and line */
    const char *problem; /* if set, this stands for something that could not be listed, and is a bad input */
    const dc_row *row;   /* NULL unless it is from a manifest */
    const char *within;  /* if it was found in a folder, the end of its source from there on */
    bool is_done;        /* its file is there already */
    const dc_listed_shard *listed; /* if an index named it */
} dc_input;

typedef struct {
    DC_VECTOR(dc_input) list; /* of all parts */
    size_t unlisted; /* the last few stand for lists that could not be read, which every part has lost */
    bool several;    /* there could have been more than one: a folder or a list counts, however short */
    DC_VECTOR(size_t) operands; /* where in the list each of the command line's starts, and the last ends */
    dc_index *indexes;          /* that were named; their shards are in the list */
    size_t lost_indexes;        /* among the unlisted */
    const dc_input_options *options;
    const dc_file_kind *kind;
    dc_classes classes; /* from --classes */
    dc_arena names;
    struct dc_seen_version *versions; /* if set, one for each input, as it was first opened */
    bool knows_files;
    DC_VECTOR(struct dc_file_id) files;
} dc_inputs;

bool dc_input_options_check(const dc_input_options *options, dc_error *err);
/* A folder or list that cannot be read becomes an input with a problem. If the options do not suit a table,
 * the fault is DC_INVALID. */
bool dc_inputs_list(dc_inputs *inputs, const dc_input_options *options, const dc_file_kind *kind,
                    const dc_limits *limits, dc_error *err);
void dc_inputs_free(dc_inputs *inputs);

/* From now on, an input that has changed since it was first opened fails to open. */
bool dc_inputs_watch(dc_inputs *inputs, dc_error *err);
/* For any thread. The source must be closed even after a failure. */
bool dc_input_open(const dc_inputs *inputs, const dc_input *input, dc_source *source, const atomic_bool *stop,
                   dc_error *err);
/* Fails if `path` is an input, a list or a table, by any name or link. */
bool dc_inputs_check_output(dc_inputs *inputs, const char *path, dc_error *err);

/* The part of `window` that lies in the input's segment. */
dc_window dc_input_window(const dc_input *input, dc_window window);
/* Whether the segment of `next` goes on from about where that of `input` ends, in the same file. Long runs of
 * such are broken now and then, so that each worker can have one. */
bool dc_input_leads_to(const dc_input *input, const dc_input *next);
bool dc_input_has_segment(const dc_input *input);
