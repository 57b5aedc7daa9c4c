/* An audit's report, as --resume reads it. */
#include "fuzz.h"

#include <stdio.h>

#include "audit/report.h"

/* Inputs are only ever left out, and never one that the report cannot have spelled. */
void fuzz_report(const uint8_t *data, size_t size)
{
    static char unspelled[8192];
    dc_input list[] = {{.path = "a.mp4", .key = "a.mp4"},
                       {.path = "a.mp4", .key = "a.mp4@1-2"},
                       {.path = "\xff\n", .key = "\xff\n"},
                       {.path = memset(unspelled, 'u', sizeof unspelled - 1), .key = unspelled}};
    dc_inputs inputs = {.list = {.at = list, .count = DC_COUNT(list)}};
    char path[32];
    dc_error err;

    snprintf(path, sizeof path, "/proc/self/fd/%d", fuzz_file(data, size));
    if (!dc_report_leave_out(&inputs, path, &err))
        require_refusal(&err);
    REQUIRE(inputs.list.count && inputs.list.count <= DC_COUNT(list));
    REQUIRE(list[inputs.list.count - 1].path == unspelled || size >= sizeof unspelled);
}
