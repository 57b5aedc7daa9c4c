/* What travels from a job to the output. Items are recycled with their memory, so a steady run allocates
 * nothing. */
#pragma once

#include <pthread.h>

#include "io/pattern.h"
#include "pool/pool.h"
#include "record/record.h"

typedef enum {
    DC_ITEM_RECORD,
    DC_ITEM_BYTES,   /* written as they are */
    DC_ITEM_WARNING, /* for these five, `bytes` is the cause */
    DC_ITEM_FLAW,    /* a part of the input is bad, and the rest goes on */
    DC_ITEM_FAILURE, /* nothing more of the input comes out */
    DC_ITEM_FATAL,   /* nothing more of the run does */
    DC_ITEM_REDONE,  /* a warning; the rest of the input has just come out anew, so no more does */
    DC_ITEM_SPENT,   /* never written: it holds memory that the jobs ahead of it read */
    DC_ITEM_END,     /* of its task */
    DC_ITEM_PASS_END,
    DC_ITEM_RESUMED_PASS_END,
} dc_item_kind;

typedef struct dc_item {
    dc_result link;
    dc_item_kind kind;
    struct dc_task *task;
    const char *subject; /* what messages call its input */
    dc_record record;
    dc_buffer bytes;
    const char *heading; /* for bytes: what must come first in their file */
    dc_naming naming;    /* for bytes: names their file; the input's, unless its key is set */
    void *payload;       /* for a tool's own sink, in the record's memory */
    float progress;      /* how much of its input is done, from 0 to 1 */
    uint64_t number;     /* under --even: among its task's results */
    struct dc_item *next_spare;
} dc_item;

typedef DC_VECTOR(dc_item *) dc_items;

typedef struct {
    pthread_mutex_t lock;
    dc_item *spare;
    size_t bytes, most_bytes;
} dc_item_stock;

static inline dc_item *dc_item_next_copy(const dc_item *item)
{
    char *record = (char *)item->record.next_copy;
    return record ? (dc_item *)(record - offsetof(dc_item, record)) : NULL;
}

dc_item *dc_item_take(dc_item_stock *stock);                 /* empty; NULL if memory ran out */
void dc_item_return(dc_item_stock *stock, dc_item *item);    /* and its copies */
void dc_items_return(dc_item_stock *stock, dc_items *items); /* which are then none */
void dc_item_stock_free(dc_item_stock *stock);
