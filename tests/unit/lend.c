/* What a pipe has been lent stays as it was, however the writer's memory is used afterwards. */
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "base/slab.h"
#include "chance.h"
#include "check.h"
#include "io/output.h"
#include "record/write.h"

#define BYTES 40000 /* enough to be lent, and little enough for any pipe to hold */

static uint8_t *fill(dc_record *record, int64_t bytes, int value)
{
    dc_record_reset(record);
    uint8_t *data = dc_record_add(record, "x", NULL, DC_U8, DC_SHAPE(bytes), NULL);
    return memset(data, value, (size_t)bytes);
}

static void lent_pages_outlast_their_record(void)
{
    static uint8_t got[2 * BYTES];
    dc_record record = {.arena.lends = true};
    dc_error err;
    int ends[2];

    CHECK(pipe(ends) == 0 && dc_is_pipe(ends[1]) && !dc_is_pipe(ends[0]));
    for (int round = 1; round <= 20; round++) {
        CHECK(dc_arena_can_lend(&record.arena, fill(&record, BYTES, round)));
        CHECK(dc_record_seal(&record, &dc_default_limits, &err) && dc_record_write(&record, ends[1], &err));
        size_t header = record.header.size, same = 0;
        for (int other = 0; other < 8; other++)
            fill(&record, one_in(2) ? BYTES : between(1, 5000000), 0xff);
        CHECK(read(ends[0], got, sizeof got) == (ssize_t)(header + BYTES));
        for (size_t i = 0; i < BYTES; i++)
            same += got[header + i] == round;
        CHECK(same == BYTES);
    }
    dc_record_free(&record);
    close(ends[0]);
    close(ends[1]);
}

static void a_file_is_written_instead(void)
{
    FILE *file = tmpfile();
    char text[] = "words", got[8] = "";
    dc_error err;

    CHECK(dc_lend_all(fileno(file), &(struct iovec){text, 5}, 1, &err));
    CHECK(pread(fileno(file), got, 7, 0) == 5 && strcmp(got, text) == 0);
    fclose(file);
}

static void takings_never_overlap(void)
{
    struct {
        dc_slab *slab;
        uint8_t *memory;
        size_t bytes;
    } held[8] = {0};

    for (int round = 0; round < 200; round++) {
        int i = between(0, DC_COUNT(held) - 1);
        CHECK(!held[i].slab || (held[i].memory[0] == i && held[i].memory[held[i].bytes - 1] == i));
        dc_slab_release(held[i].slab);
        held[i].bytes = (size_t)between(1, one_in(8) ? 7000000 : 700000);
        held[i].memory = dc_slab_take(held[i].bytes, &held[i].slab);
        CHECK((uintptr_t)held[i].memory % 64 == 0);
        memset(held[i].memory, i, held[i].bytes);
    }
    for (size_t i = 0; i < DC_COUNT(held); i++)
        dc_slab_release(held[i].slab);
    CHECK(!dc_slab_take(SIZE_MAX, &held[0].slab));
}

int main(void)
{
    RUN(lent_pages_outlast_their_record);
    RUN(a_file_is_written_instead);
    RUN(takings_never_overlap);
    return check_status();
}
