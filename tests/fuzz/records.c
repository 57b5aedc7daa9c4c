/* Record streams, and what must hold of any record. */
#include "fuzz.h"

#include <unistd.h>

#include "record/batch.h"
#include "record/read.h"
#include "record/show.h"
#include "record/wav.h"
#include "record/write.h"

static void require_same(const dc_record *a, const dc_record *b)
{
    REQUIRE(a->tensors.count == b->tensors.count && a->metadata.count == b->metadata.count);
    for (size_t i = 0; i < a->metadata.count; i++) {
        const char *value = dc_record_get(b, a->metadata.at[i].name, NULL);
        REQUIRE(value && strcmp(value, a->metadata.at[i].value) == 0);
    }
    for (size_t i = 0; i < a->tensors.count; i++) {
        const dc_tensor *x = &a->tensors.at[i], *y = dc_record_tensor(b, x->name, NULL);
        REQUIRE(y && x->type == y->type && x->rank == y->rank && x->bytes == y->bytes);
        REQUIRE(!x->rank || memcmp(x->sides, y->sides, (size_t)x->rank * sizeof *x->sides) == 0);
        REQUIRE(!x->bytes || memcmp(x->data, y->data, x->bytes) == 0);
    }
}

static void require_round_trip(dc_record *record)
{
    dc_record again = {0};
    dc_source source;
    dc_record_reader reader = {.source = &source, .name = "again", .limits = &fuzz_limits};
    dc_error err;
    bool found;

    if (!dc_record_seal(record, &fuzz_limits, &err)) {
        REQUIRE(err.fault == DC_LIMIT);
        return;
    }
    int fd = fuzz_file("", 0);
    REQUIRE(dc_record_write(record, fd, &err) && lseek(fd, 0, SEEK_SET) == 0);
    REQUIRE(dc_record_flatten(record, &err) && dc_source_from_fd(&source, fd, &err));
    REQUIRE(dc_read_header(&reader, &again, &found, &err) && found);
    REQUIRE(dc_read_data(&reader, &again, SIZE_MAX, &err));
    require_same(record, &again);
    REQUIRE(dc_read_header(&reader, &again, &found, &err) && !found);
    dc_source_close(&source);
    dc_record_free(&again);
}

static void require_showable(const dc_record *record)
{
    dc_buffer out = {0};
    dc_error err = {0};

    if (dc_record_put_json(record, &fuzz_limits, &out, &err))
        require_json(out.data, out.size);
    else
        require_refusal(&err);
    dc_buffer_clear(&out);
    dc_record_put_list(record, &out);
    dc_record_put_stats(record, &out);
    REQUIRE(!out.failed && strlen(dc_buffer_text(&out)) == out.size && !memchr(out.data, '\033', out.size));
    dc_buffer_free(&out);
}

void require_valid_record(dc_record *record)
{
    require_round_trip(record);
    /* Spelling out numbers is slow, and a long array shows nothing that a short one does not. */
    if (dc_record_bytes(record) <= 2 * DC_KIB)
        require_showable(record);
}

/* What the tools go on to do with a record that they have read. */
static void use(dc_record *record)
{
    dc_record batch = {0};
    dc_buffer out = {0};
    dc_error err = {0};

    require_valid_record(record);
    dc_record_put_member_key(record, 1, &out);
    if (!dc_put_wav_header(record, NULL, &out, &err))
        require_refusal(&err);
    if (dc_batch_accepts(record, record, &fuzz_limits, &err)) {
        REQUIRE(dc_batch_stack(&batch, (const dc_record *[]){record, record}, 2,
                               &(dc_padding){.wanted = true}, &err));
        require_round_trip(&batch);
    }
    dc_record_free(&batch);
    dc_buffer_free(&out);
}

/* Returns how many records were whole, or less than zero by one more if the stream then broke. */
static int64_t read_stream(dc_source *source, size_t largest)
{
    dc_record_reader reader = {.source = source, .name = "fuzz", .limits = &fuzz_limits};
    dc_record record = {0};
    dc_error err = {0};
    bool ok, found;

    while ((ok = dc_read_header(&reader, &record, &found, &err)) && found &&
           (ok = dc_read_data(&reader, &record, largest, &err)))
        if (largest == SIZE_MAX)
            use(&record);
    if (!ok)
        require_refusal(&err);
    dc_record_free(&record);
    dc_source_close(source);
    return ok ? reader.count : -1 - reader.count;
}

/* A pipe whose larger tensors are passed over must get as far as a file that is read whole. */
void fuzz_records(const uint8_t *data, size_t size)
{
    dc_source source;
    dc_error err;

    dc_source_from_memory(&source, data, size);
    int64_t reached = read_stream(&source, SIZE_MAX);
    REQUIRE(dc_source_from_fd(&source, fuzz_file(data, size), &err));
    REQUIRE(read_stream(&source, 4) == reached);
}
