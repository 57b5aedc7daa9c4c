#include "record/write.h"

#include "base/bytes.h"
#include "base/json.h"
#include "io/output.h"

#define WIDEST 8
#define PARTS_AT_ONCE 256

/* Steps through the tensors in the order of their data: widest type first, so that each is aligned. */
typedef struct {
    const dc_record *record;
    size_t width, next;
} walk;

static const dc_tensor *next_tensor(walk *w)
{
    for (; w->width; w->width /= 2, w->next = 0)
        while (w->next < w->record->tensors.count) {
            const dc_tensor *tensor = &w->record->tensors.at[w->next++];
            if (dc_dtype_size(tensor->type) == w->width)
                return tensor;
        }
    return NULL;
}

static void put_tensor(dc_buffer *out, const dc_tensor *tensor, size_t offset)
{
    dc_json_put_string(out, tensor->name);
    dc_buffer_puts(out, ":{\"dtype\":\"");
    dc_buffer_puts(out, dc_dtype_name(tensor->type));
    dc_buffer_puts(out, "\",\"shape\":");
    dc_put_sides(out, tensor->rank, tensor->sides);
    dc_buffer_puts(out, ",\"data_offsets\":");
    dc_put_sides(out, 2, (int64_t[]){(int64_t)offset, (int64_t)(offset + tensor->bytes)});
    dc_buffer_putc(out, '}');
}

bool dc_record_seal(dc_record *record, const dc_limits *limits, dc_error *err)
{
    dc_buffer *out = &record->header;
    walk tensors = {record, WIDEST, 0};
    size_t offset = 0;

    if (!dc_limit_record(limits, dc_record_bytes(record), err))
        return false;
    dc_buffer_clear(out);
    dc_buffer_fill(out, 0, 8);
    dc_buffer_puts(out, "{\"__metadata__\":{");
    for (size_t i = 0; i < record->metadata.count; i++) {
        if (i)
            dc_buffer_putc(out, ',');
        dc_json_put_string(out, record->metadata.at[i].name);
        dc_buffer_putc(out, ':');
        dc_json_put_string(out, record->metadata.at[i].value);
    }
    dc_buffer_putc(out, '}');
    for (const dc_tensor *tensor; (tensor = next_tensor(&tensors)); offset += tensor->bytes) {
        dc_buffer_putc(out, ',');
        put_tensor(out, tensor, offset);
    }
    dc_buffer_putc(out, '}');
    dc_buffer_fill(out, ' ', dc_round_up(out->size, 64) - out->size);
    if (record->failed || out->failed)
        return dc_fail_memory(err);
    dc_store_le(out->data, 8, out->size - 8);
    return dc_limit_header(limits, out->size - 8, err);
}

/* Pieces on their way out in one call, all lent or all copied. */
typedef struct {
    int fd;
    bool lent;
    size_t count;
    struct iovec parts[PARTS_AT_ONCE];
} pending;

static bool send_pending(pending *p, dc_error *err)
{
    size_t count = p->count;
    p->count = 0;
    return (p->lent ? dc_lend_all : dc_write_all)(p->fd, p->parts, count, err);
}

static bool add_pending(pending *p, struct iovec part, bool lent, dc_error *err)
{
    if ((p->count == PARTS_AT_ONCE || lent != p->lent) && !send_pending(p, err))
        return false;
    p->lent = lent;
    p->parts[p->count++] = part;
    return true;
}

bool dc_record_write(const dc_record *record, int fd, dc_error *err)
{
    walk tensors = {record, WIDEST, 0};
    pending p;

    p.fd = fd;
    p.lent = false;
    p.parts[0] = (struct iovec){record->header.data, record->header.size};
    p.count = 1;
    for (const dc_tensor *t; (t = next_tensor(&tensors));) {
        const struct iovec whole = {t->data, t->bytes}, *parts = t->parts ? t->parts : &whole;
        bool lent = t->parts ? t->lends_parts : dc_arena_can_lend(&record->arena, t->data);
        for (size_t i = 0; i < (t->parts ? t->part_count : 1); i++)
            if (!add_pending(&p, parts[i], lent, err))
                return false;
    }
    return send_pending(&p, err);
}

static void *write_whole(void *argument)
{
    dc_background_write *write = argument;
    write->ok = dc_record_write(write->record, write->fd, &write->err);
    return NULL;
}

void dc_record_write_begin(dc_background_write *write, const dc_record *record, int fd)
{
    *write = (dc_background_write){.begun = true, .record = record, .fd = fd};
    write->has_thread = pthread_create(&write->thread, NULL, write_whole, write) == 0;
    if (!write->has_thread)
        write_whole(write);
}

bool dc_record_write_end(dc_background_write *write, dc_error *err)
{
    if (!write->begun)
        return true;
    if (write->has_thread)
        pthread_join(write->thread, NULL);
    write->begun = false;
    if (!write->ok)
        *err = write->err;
    return write->ok;
}
