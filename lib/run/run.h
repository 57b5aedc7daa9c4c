/* A run of a tool: its inputs go through the pool to the sink, and what goes wrong is reported in order. */
#pragma once

#include "base/rng.h"
#include "input/order.h"
#include "pixel/options.h"
#include "run/output_name.h"
#include "run/sink.h"
#include "run/tolerance.h"

enum { DC_ON_ERROR_CONTINUE, DC_ON_ERROR_STOP, DC_ON_ERROR_SKIP };

extern const char *const dc_on_error_names[];

typedef struct {
    bool given;
    uint64_t value;
} dc_seed;

typedef struct {
    dc_input_options inputs;
    const char *output;
    int jobs; /* 0 for every CPU */
    dc_seed seed;
    dc_order_options order;
    dc_batch_options batch;
    int on_error;
    dc_max_errors max_errors;
    bool salvage;
    size_t memory;
    dc_limits limits;
} dc_run_options;

typedef struct {
    size_t inputs, bad_inputs; /* the first is 0 for a run without end */
    bool counts_errors;        /* the second counts errors, which may be many for one input */
    double done;               /* inputs, with a fraction for the one under way */
    int64_t results;
    size_t bytes;
    int64_t steps;         /* towards results that are slow to come */
    const char *step_name; /* "frames" */
    int stage;             /* `done` starts again with each */
    bool met_damage;
    bool failed;  /* a write did, or the run could not go on */
    bool misused; /* the options do not suit the inputs, so nothing was done */
} dc_tally;

/* What a run has found for its options to act on */
enum {
    DC_MET_PICTURE = 1 << 0,
    DC_MET_VIDEO = 1 << 1,
    DC_MET_AUDIO = 1 << 2,
    DC_MET_RESIZE = 1 << 3,
    DC_MET_CENTRE_CROP = 1 << 4,
    DC_MET_PIXELS = DC_MET_PICTURE | DC_MET_VIDEO,
    DC_MET_ALL = (1 << 5) - 1,
};

/* Called from one thread at a time. */
typedef struct {
    void *context;
    void (*problem)(void *context, const char *subject, const char *cause, bool is_warning);
    void (*progress)(void *context, const dc_tally *tally);
    void (*make_room)(void *context);            /* for a result on the terminal; may be NULL */
    void (*review)(void *context, unsigned met); /* once, after the first whole pass; may be NULL */
} dc_reporter;

typedef struct dc_run dc_run;

/* One input's place in the run. It lasts until all that was emitted for it has left. */
typedef struct dc_task {
    dc_run *run;
    const dc_input *input;
    size_t number; /* among the run's tasks */
    uint64_t epoch, position;
    bool ends_pass;
    bool resumed;          /* --skip took some of its pass */
    atomic_bool abandoned; /* a failure has left, so whatever is still being made for it will be dropped */
    bool bad;

    dc_error end_error;
} dc_task;

typedef struct {
    const dc_file_kind *files;
    dc_sink_options sink;
    dc_contents contents;
    int64_t buffer; /* of a shuffle, which decides the order too */
    bool as_one;    /* one task a pass goes through all the inputs, and its items say which they are of */
    const char *step_name; /* what dc_task_advance counts */
    bool is_random;        /* so it needs a seed, and records state it */
    /* Does one input. It may spawn jobs, which report their own failures. */
    bool (*work)(dc_job *job, dc_task *task, const void *options, dc_error *err);
    const void *options;
    /* Decoders and plans that are kept from one job to the next. Zeroed to begin with. */
    size_t scratch_bytes;
    void (*free_scratch)(void *scratch);
    /* For a tool whose one result is made from all the others: the first is shown each of them, in order, and
     * the second then fills in the bytes to write. */
    bool (*collect)(void *collection, const dc_item *item, dc_error *err);
    bool (*conclude)(void *collection, dc_buffer *bytes, dc_error *err);
    void *collection;
} dc_tool;

struct dc_run {
    const dc_run_options *options;
    const dc_tool *tool;
    const dc_reporter *reporter;
    dc_inputs inputs;
    dc_order order;
    size_t tasks; /* SIZE_MAX if they never end */
    int workers;
    uint64_t seed;
    dc_sink sink;
    dc_item_stock stock, ends;
    struct dc_scratch **scratches; /* a list of idle ones for each worker */
    dc_tally tally;
    dc_tolerance tolerance;
    dc_digest order_id;
    atomic_uint met;
    bool reviewed;
    bool cut_short, satisfied, broken; /* the last is of the output */
    bool pass_yielded;                 /* something, so far */
    atomic_bool out_of_memory, met_damage;

    const char *left_out; /* the latest input to lose a record from a batch */

    pthread_mutex_t telling; /* for the reporter, and for the rest */
    dc_tally told;           /* as of the latest result */
    double advanced;         /* `done`, as the jobs have it */
    int64_t steps;
};

bool dc_run_options_check(const dc_run_options *options, dc_error *err);
dc_tally dc_run_tool(const dc_run_options *options, const dc_tool *tool, const dc_reporter *reporter);

/* Lists the inputs and orders this part of them, with a warning if it is empty. */
bool dc_run_list(dc_inputs *inputs, dc_order *order, const dc_run_options *options, const dc_file_kind *files,
                 uint64_t seed, const dc_reporter *reporter, dc_error *err);
/* Whether the run would end with status 1 as it stands. */
bool dc_run_is_flawed(const dc_run *run);
/* For `collect`: counts good samples towards --max-errors. */
void dc_run_count_good(dc_run *run, size_t count);

static inline bool dc_run_has_seed(const dc_run *run)
{
    return run->tool->is_random || run->options->order.shuffle;
}

/* For jobs */

bool dc_task_open(const dc_job *job, const dc_task *task, dc_source *source, dc_error *err); /* its input */
void dc_task_note(const dc_task *task, unsigned met);
void dc_task_note_pixels(const dc_task *task, const dc_pixel_options *options, unsigned met);

static inline const dc_limits *dc_task_limits(const dc_task *task)
{
    return &task->run->options->limits;
}

/* Whether there is still a use for what this job makes. If not, err is DC_STOPPED. */
bool dc_task_alive(const dc_job *job, const dc_task *task, dc_error *err);
/* Whether this is one of a full round of inputs, which keep every worker busy without being split. */
bool dc_task_is_crowded(const dc_task *task);
/* One of the tool's scratches, which this job has to itself until it gives it back. */
void *dc_task_borrow_scratch(const dc_job *job, const dc_task *task, dc_error *err);
void dc_task_return_scratch(const dc_job *job, const dc_task *task, void *scratch);
dc_rng dc_task_rng(const dc_task *task, const char *key);

/* Counts steps of work, with which `share` of the task is done. */
void dc_task_advance(const dc_task *task, int steps, double share);

bool dc_task_reserve(dc_job *job, const dc_task *task, size_t bytes, dc_error *err);
/* An item to fill, and then to emit or discard. */
dc_item *dc_task_item(dc_task *task, dc_item_kind kind, dc_error *err);
/* The same, with a record that has its key, source, seed and position, and a manifest's label and other
 * columns. */
dc_item *dc_task_record(dc_task *task, dc_error *err);
dc_item *dc_task_record_of(dc_task *task, const char *key, const dc_input *input, uint64_t position,
                           dc_error *err);
void dc_task_discard(dc_task *task, dc_item *item);
/* Emits the item with `bytes` of the job's reservation. If it was not `made`, or memory ran out while it was,
 * the failure is reported in its place, and err becomes DC_STOPPED. */
bool dc_task_emit(dc_job *job, dc_item *item, size_t bytes, bool made, dc_error *err);
/* `kind` is a warning, a flaw or a failure. */
void dc_task_report(dc_job *job, dc_task *task, dc_item_kind kind, const dc_error *err);
/* Marks a record as salvaged, if there is any `damage`. */
void dc_mark_salvaged(dc_record *record, const dc_error *damage);
/* Warns that the input was salvaged, if there is any `damage`. `kind` is a warning or a redoing. */
void dc_task_report_salvage(dc_job *job, dc_task *task, const dc_input *input, dc_item_kind kind,
                            const dc_error *damage);
void dc_task_report_on(dc_job *job, dc_task *task, const dc_input *input, dc_item_kind kind,
                       const dc_error *err);

/* Between run.c and task.c */

void dc_run_free_scratches(dc_run *run);
/* The inputs that are done once `share` of this task is. */
double dc_task_done(const dc_task *task, double share);
void dc_run_show_progress(const dc_run *run); /* under run->telling */
/* Takes note of an input's error, and returns the advice that should follow it. */
const char *dc_run_weigh(dc_run *run, const dc_input *input, const dc_error *err);
