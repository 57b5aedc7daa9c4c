/* The audits: every input is decoded in a worker process, and gets a line in a report. */
#pragma once

#include "audit/worker.h"
#include "extract/sample.h"

typedef struct {
    dc_ratio timeout;  /* not given for no limit */
    dc_locator resume; /* an earlier report */
} dc_audit_options;

typedef struct {
    dc_tally tally;
    size_t counts[DC_STATUSES];
    size_t resumed; /* inputs that were left out */
} dc_audit_tally;

bool dc_audit_options_check(const dc_run_options *run, dc_error *err);

dc_audit_tally dc_audit_media(const dc_run_options *run, const dc_audit_options *audit,
                              const dc_stream_choice *streams, const dc_reporter *reporter);
dc_audit_tally dc_audit_pictures(const dc_run_options *run, const dc_audit_options *audit,
                                 const dc_reporter *reporter);
dc_audit_tally dc_audit_shards(const dc_run_options *run, const dc_audit_options *audit,
                               const dc_sample_options *options, const dc_reporter *reporter);

/* Between check.c and the kinds of input */

/* One input under examination, inside a worker. */
typedef struct {
    dc_task *task;
    const dc_post *post; /* NULL to keep to one thread */
    atomic_int parts;    /* that other threads have been given and have not finished */

    pthread_mutex_t lock; /* for the rest, while there are such parts */
    dc_verdict verdict;
    double flaw_rank;
    size_t flaws;
} dc_check;

typedef struct {
    const dc_file_kind *files;
    /* A failure is the verdict, unless a part has noted a flaw. */
    bool (*examine)(dc_job *job, dc_check *check, const void *options, dc_error *err);
    const void *options;
    const char *step_name; /* what dc_check_advance counts */
} dc_examiner;

dc_audit_tally dc_audit(const dc_run_options *run, const dc_audit_options *audit, const dc_examiner *examiner,
                        const dc_reporter *reporter);

/* The first member of a piece of work. */
typedef struct dc_check_part {
    dc_check *check;
    void (*run)(dc_job *job, struct dc_check_part *part);
} dc_check_part;

/* Counts a step of work, with which `share` of the input is done. */
void dc_check_advance(const dc_check *check, double share);
int dc_check_cores(const dc_check *check);
/* Runs it on another thread if there is a core to spare, and otherwise here. */
void dc_check_share(dc_job *job, dc_check_part *part);
/* Returns once every part has ended. */
void dc_check_join(dc_job *job, const dc_check *check);
/* Of all the flaws, the one of lowest rank is the verdict, whichever thread found its own first. */
void dc_check_note(dc_check *check, double rank, const dc_error *flaw);
/* Whether a flaw has been noted that ranks before this. */
bool dc_check_is_settled(dc_check *check, double rank);

/* Decodes all of an open picture, only to find damage. */
bool dc_check_picture(dc_image_reader *reader, dc_error *err);
/* A shard's video or audio, on this thread. */
bool dc_check_media_member(dc_job *job, dc_task *task, const dc_media_request *request, bool needs_audio,
                           dc_error *err);
