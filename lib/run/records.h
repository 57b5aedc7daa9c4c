/* Inputs that are streams of records. */
#pragma once

#include "io/source.h"
#include "run/run.h"

/* Takes an item whose record has been read, with `bytes` of the job's reservation. False ends the input. */
typedef bool dc_record_taker(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err);

/* Reads the task's input record by record. Tensors of more than `largest` bytes may be left without data. */
bool dc_read_records(dc_job *job, dc_task *task, size_t largest, dc_record_taker *take, const void *context,
                     dc_error *err);
/* The same once the input is open. */
bool dc_read_records_from(dc_job *job, dc_task *task, dc_source *source, size_t largest,
                          dc_record_taker *take, const void *context, dc_error *err);

/* Reports that this record is bad, naming it, and discards it. The input goes on. */
void dc_reject_record(dc_job *job, dc_item *item, size_t bytes, dc_error *err);
