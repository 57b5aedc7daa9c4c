/* An audit's report, as --resume reads it. */
#include "fuzz.h"

#include <stdio.h>

#include "audit/report.h"

/* Inputs are only ever left out, and never one that the report cannot have spelled. */
void fuzz_report(const uint8_t *data, size_t size)
{
    static char unspelled[8192];
    dc_input list[] = {{.source.name = "a.mp4", .key = "a.mp4"},
                       {.source.name = "a.mp4", .key = "a.mp4@1-2"},
                       {.source.name = "\xff\n", .key = "\xff\n"},
                       {.source.name = memset(unspelled, 'u', sizeof unspelled - 1), .key = unspelled}};
    enum { COUNT = 5 };
    const dc_input *each[COUNT] = {list, list, list + 1, list + 2, list + 3};
    dc_input_list inputs = {.at = each, .count = COUNT};
    char path[32];
    dc_error err;

    snprintf(path, sizeof path, "/proc/self/fd/%d", fuzz_file(data, size));
    if (!dc_report_leave_out(&inputs, (dc_locator){.name = path}, &err))
        require_refusal(&err);
    REQUIRE(inputs.count && inputs.count <= COUNT);
    REQUIRE(each[inputs.count - 1]->source.name == unspelled || size >= sizeof unspelled);
}
