/* What every tool's run is told, and what it tells in return. */
#pragma once

#include "input/order.h"
#include "record/batch.h"
#include "run/tolerance.h"

enum { DC_ON_ERROR_CONTINUE, DC_ON_ERROR_STOP, DC_ON_ERROR_SKIP };

extern const char *const dc_on_error_names[];

typedef struct {
    bool given;
    uint64_t value;
} dc_seed;

typedef struct {
    int64_t size; /* 0 for no batches */
    bool drop_last;
    dc_padding padding;
} dc_batch_options;

typedef struct {
    dc_input_options inputs;
    const char *output;
    bool skip_existing;
    int jobs; /* 0 for every CPU */
    dc_seed seed;
    dc_order_options order;
    dc_batch_options batch;
    int copies; /* of each record; 0 if that was not asked */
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
    DC_MET_RESIZED_CROP = 1 << 8,
    DC_MET_SHORT = 1 << 9,
    DC_MET_WARP = 1 << 10,
    DC_MET_ERASE = 1 << 11,
    DC_MET_MASK = 1 << 12,
    DC_MET_AUDIO_WINDOW = 1 << 13,
    DC_MET_PIXELS = DC_MET_PICTURE | DC_MET_VIDEO,
    DC_MET_ALL = INT32_MAX,
};

/* Called from one thread at a time. */
typedef struct {
    void *context;
    void (*problem)(void *context, const char *subject, const char *cause, bool is_warning);
    void (*progress)(void *context, const dc_tally *tally);
    void (*make_room)(void *context);            /* for a result on the terminal; may be NULL */
    void (*review)(void *context, unsigned met); /* once, after the first whole pass; may be NULL */
} dc_reporter;

bool dc_run_options_check(const dc_run_options *options, dc_error *err);
