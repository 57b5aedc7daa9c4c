#include "base/cpu.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parse.h"

/* A container limited to two CPUs' worth of time can still see all of its machine's. 0 for no quota. */
static int64_t quota(void)
{
    char line[64];
    dc_span rest, allowed, period;
    int64_t allowed_us, period_us;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");

    if (!file)
        return 0;
    rest = dc_span_of(fgets(line, sizeof line, file) ? line : "");
    fclose(file);
    if (!dc_span_split(&rest, ' ', &allowed) || !dc_span_split(&rest, '\n', &period) ||
        !dc_parse_int(allowed, &allowed_us) || !dc_parse_int(period, &period_us) || period_us <= 0)
        return 0;
    return dc_ratio_ceil(dc_ratio_of(allowed_us, period_us));
}

int dc_cpu_count(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    int64_t most = count > 1 ? quota() : 0;
    return most > 0 && most < count ? (int)most : count > 1 ? count : 1;
}

bool dc_cpu_has_avx2(void)
{
    const char *choice = getenv("DECANT_KERNELS");
    if (choice && strcmp(choice, "portable") == 0)
        return false;
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2"); /* no processor has that without F16C */
#else
    return false;
#endif
}

bool dc_cpu_has_avx512(void)
{
#ifdef __x86_64__
    return dc_cpu_has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni");
#else
    return false;
#endif
}
