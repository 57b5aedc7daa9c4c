#include "run/item.h"

#include <stdlib.h>

static size_t weight(const dc_item *item)
{
    return sizeof *item + item->record.arena.bytes + item->record.header.capacity + item->bytes.capacity;
}

static void destroy(dc_item *item)
{
    dc_record_free(&item->record);
    dc_buffer_free(&item->bytes);
    free(item);
}

dc_item *dc_item_take(dc_item_stock *stock)
{
    pthread_mutex_lock(&stock->lock);
    dc_item *item = stock->spare;
    if (item) {
        stock->spare = item->next_spare;
        stock->bytes -= weight(item);
    }
    pthread_mutex_unlock(&stock->lock);
    if (!item)
        return calloc(1, sizeof *item);
    dc_buffer_clear(&item->bytes);
    *item = (dc_item){.record = item->record, .bytes = item->bytes};
    return item;
}

static void return_one(dc_item_stock *stock, dc_item *item)
{
    item->record.next_copy = NULL;
    dc_record_reset(&item->record);
    pthread_mutex_lock(&stock->lock);
    bool kept = stock->bytes + weight(item) <= stock->most_bytes;
    if (kept) {
        item->next_spare = stock->spare;
        stock->spare = item;
        stock->bytes += weight(item);
    }
    pthread_mutex_unlock(&stock->lock);
    if (!kept)
        destroy(item);
}

void dc_item_return(dc_item_stock *stock, dc_item *item)
{
    for (dc_item *next; item; item = next) {
        next = dc_item_next_copy(item);
        return_one(stock, item);
    }
}

void dc_items_return(dc_item_stock *stock, dc_items *items)
{
    while (items->count)
        dc_item_return(stock, items->at[--items->count]);
}

void dc_item_stock_free(dc_item_stock *stock)
{
    for (dc_item *next; stock->spare; stock->spare = next) {
        next = stock->spare->next_spare;
        destroy(stock->spare);
    }
}
