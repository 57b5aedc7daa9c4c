/* A zip's directory, and the ways back into a damaged zip or tar. */
#include "fuzz.h"

#include "archive/archive.h"

/* However it is damaged, reading on must come to an end. */
void fuzz_archive(const uint8_t *data, size_t size)
{
    dc_buffer bytes = {0};
    dc_source source;
    dc_member member;
    dc_error err;

    dc_source_from_memory(&source, data, size);
    dc_archive *archive = dc_archive_open(&source, &fuzz_limits, &err);
    bool more = archive != NULL;
    for (size_t calls = 0; more; calls++) {
        REQUIRE(calls <= size + 2);
        dc_buffer_clear(&bytes);
        if (!dc_archive_next(archive, &member, &more, &err))
            more = dc_archive_can_resume(archive);
        else if (more && dc_archive_read(archive, &bytes, &err))
            REQUIRE(bytes.size <= fuzz_limits.member);
    }
    dc_archive_close(archive);
    dc_buffer_free(&bytes);
}
