/* What the user named, turned into a list of inputs. */
#ifndef DC_INPUT_INPUTS_H
#define DC_INPUT_INPUTS_H

#include "base/arena.h"
#include "base/limits.h"
#include "input/part.h"
#include "select/selection.h"

typedef struct {
    char **paths;
    size_t path_count;
    const char *files_from, *manifest;
    bool nul; /* names in that list end with NUL */
    dc_part part;
} dc_input_options;

/* The files that a tool takes from folders. */
typedef struct {
    const char *noun;       /* "video" */
    const char *extensions; /* in lower case, separated by spaces; NULL for every file */
    bool is_shards;         /* so the command line may have brace patterns and pipe: commands */
} dc_file_kind;

extern const dc_file_kind dc_video_files, dc_media_files, dc_picture_files, dc_record_files, dc_shard_files;

/* What a manifest's row adds to an input. */
typedef struct {
    dc_window segment;
    const char *label; /* NULL if it has none */
    bool label_is_int;
    int64_t label_value;
    const char *meta; /* a JSON object of the other columns, or NULL */
} dc_row_facts;

typedef struct {
    const char *path, *key;
    const char *name;    /* for messages: its path, after any table and line */
    const char *problem; /* if set, this stands for something that could not be listed, and is a bad input */
    const dc_row_facts *row; /* NULL unless it is from a manifest */
    const char *command;     /* if set, the input is what this writes */
    const char *within;      /* if it was found in a folder, the end of its path from there on */
} dc_input;

typedef struct {
    DC_VECTOR(dc_input) list;
    size_t total; /* in all parts */
    bool several; /* there could have been more than one: a folder or a list counts, however short */
    dc_arena names;
} dc_inputs;

bool dc_input_options_check(const dc_input_options *options, dc_error *err);
/* Fails only if memory runs out: a folder or list that cannot be read becomes an input with a problem. */
bool dc_inputs_list(dc_inputs *inputs, const dc_input_options *options, const dc_file_kind *kind,
                    const dc_limits *limits, dc_error *err);
void dc_inputs_free(dc_inputs *inputs);

/* The part of `window` that lies in the input's segment. */
dc_window dc_input_window(const dc_input *input, dc_window window);
bool dc_input_has_segment(const dc_input *input);

bool dc_has_extension(const char *path, const char *extensions);

#endif
