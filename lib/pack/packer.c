#include "pack/packer.h"

#include "pack/pickling.h"

#define BLOCK (256 * DC_KIB)
#define PADDLE_FRAME_BYTES 64 /* the most that a batch takes besides its items, */
#define PADDLE_ITEM_BYTES 24  /* and an item besides its data */

static bool is_paddle(const dc_packer *p)
{
    return p->shard_set->format == DC_PADDLE;
}

static bool take_bytes(void *file, const void *bytes, size_t size, dc_error *err)
{
    return dc_update_put(file, bytes, size, err);
}

static bool send_block(dc_packer *p, dc_error *err)
{
    return dc_buffer_check(&p->block, err) && dc_update_put(&p->file, p->block.data, p->block.size, err);
}

/* A batch is {"data": [bytes, ...], "label": [int, ...]}. The labels come last, so no data need be held. */
static bool begin_batch(dc_packer *p, dc_error *err)
{
    dc_buffer_clear(&p->labels);
    dc_buffer_clear(&p->block);
    dc_buffer_puts(&p->block, DC_PICKLE_START DC_PICKLE_DICT);
    dc_pickle_put_text(&p->block, dc_span_of("data"));
    dc_buffer_puts(&p->block, DC_PICKLE_LIST);
    return send_block(p, err);
}

static bool begin_item(dc_packer *p, const dc_piece *piece, dc_error *err)
{
    dc_pickle_put_int(&p->labels, piece->label);
    dc_buffer_clear(&p->block);
    dc_pickle_begin_bytes(&p->block, piece->size);
    return send_block(p, err);
}

static bool end_batch(dc_packer *p, dc_error *err)
{
    dc_buffer_clear(&p->block);
    dc_buffer_puts(&p->block, DC_PICKLE_END_LIST);
    dc_pickle_put_text(&p->block, dc_span_of("label"));
    dc_buffer_puts(&p->block, DC_PICKLE_LIST);
    dc_buffer_append(&p->block, p->labels.data, p->labels.size);
    dc_buffer_puts(&p->block, DC_PICKLE_END_LIST DC_PICKLE_END_DICT DC_PICKLE_STOP);
    return dc_buffer_check(&p->labels, err) && send_block(p, err);
}

static bool begin_shard(dc_packer *p, dc_error *err)
{
    p->bytes = is_paddle(p) ? PADDLE_FRAME_BYTES : DC_TAR_END_BYTES;
    p->path = dc_shard_set_path(p->shard_set, p->shards, err);
    if (!p->path || !dc_update_open(&p->file, p->path, err))
        return false;
    if (is_paddle(p))
        return begin_batch(p, err);
    p->archive = dc_archive_writer_open(p->shard_set->packaging, p->workers, take_bytes, &p->file, err);
    return p->archive != NULL;
}

bool dc_packer_end_shard(dc_packer *p, dc_error *err)
{
    bool ended = is_paddle(p) ? end_batch(p, err) : dc_archive_writer_finish(p->archive, err);
    return ended && dc_update_flush(&p->file, err);
}

/* An index that outlived a change to its shards would pass a half-done set for whole. */
bool dc_packer_commit_shard(dc_packer *p, dc_error *err)
{
    dc_buffer *index = &p->shard_set->index;

    if (!dc_update_commit(&p->file, index->size ? dc_buffer_text(index) : NULL, err) ||
        !dc_shard_set_add(p->shard_set, p->path, err))
        return false;
    dc_archive_writer_free(p->archive);
    p->archive = NULL;
    dc_update_close(&p->file);
    p->count = 0;
    p->shards++;
    if (index->size)
        p->written(p->context, p->path);
    return true;
}

static bool put_data(dc_packer *p, const void *bytes, size_t size, dc_error *err)
{
    return p->archive ? dc_archive_writer_put(p->archive, bytes, size, err)
                      : dc_update_put(&p->file, bytes, size, err);
}

static bool copy_entry(dc_packer *p, const dc_piece *piece, dc_error *err)
{
    void *block = dc_buffer_scratch(&p->block, BLOCK);
    size_t size;

    if (!dc_buffer_check(&p->block, err) || !dc_entry_open(&p->reader, p->catalog, piece->entry, &size, err))
        goto unreadable;
    for (size_t done = 0; done < size; done += BLOCK) {
        size_t step = DC_MIN(size - done, BLOCK);
        if (!dc_entry_read(&p->reader, block, step, err))
            goto unreadable;
        if (!put_data(p, block, step, err))
            return false;
    }
    return true;
unreadable:
    return dc_context(err, "cannot finish it: %s", piece->entry->input->name);
}

static bool put_piece(dc_packer *p, const dc_piece *piece, dc_error *err)
{
    bool begun = p->archive ? dc_archive_writer_begin(p->archive, piece->name, piece->size, err)
                            : begin_item(p, piece, err);
    if (!begun)
        return false;
    return piece->bytes ? put_data(p, piece->bytes, piece->size, err) : copy_entry(p, piece, err);
}

bool dc_packer_put(dc_packer *p, const dc_piece *pieces, size_t count, dc_error *err)
{
    size_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += is_paddle(p) ? PADDLE_ITEM_BYTES + pieces[i].size
                              : dc_packaged_bytes(p->shard_set->packaging, pieces[i].name, pieces[i].size);
    bool overflows = p->max_bytes && p->bytes + bytes > p->max_bytes;
    if (p->count && (p->count == p->max_count || overflows)) {
        if (!p->shard_set->numbered)
            return dc_fail(err, DC_INVALID,
                           "the samples need more than one shard; number them with %%06d in -o");
        if (!dc_packer_end_shard(p, err) || !dc_packer_commit_shard(p, err))
            return false;
    }
    if (!p->count && !begin_shard(p, err))
        return false;
    p->count++;
    p->bytes += bytes;
    for (size_t i = 0; i < count; i++)
        if (!put_piece(p, &pieces[i], err))
            return false;
    return true;
}

void dc_packer_close(dc_packer *p)
{
    dc_archive_writer_free(p->archive);
    dc_update_close(&p->file);
    dc_buffer_free(&p->labels);
    dc_buffer_free(&p->block);
    dc_entry_reader_close(&p->reader);
}
