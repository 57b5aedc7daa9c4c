#include "base/cpu.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/size.h"

#define NO_QUOTA INT64_MAX

/* Up to two numbers from the start of a group's file. A word such as "max" leaves them as they were. */
static int read_numbers(const char *group, const char *name, int64_t *first, int64_t *second)
{
    char path[PATH_MAX + 32];

    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    int count = fscanf(file, "%" SCNd64 " %" SCNd64, first, second);
    fclose(file);
    return count;
}

static int64_t quota_of(const char *group, bool unified)
{
    int64_t allowed_us = 0, period_us = 0;

    read_numbers(group, unified ? "cpu.max" : "cpu.cfs_quota_us", &allowed_us, &period_us);
    if (!unified && allowed_us > 0)
        read_numbers(group, "cpu.cfs_period_us", &period_us, &(int64_t){0});
    return allowed_us > 0 && period_us > 0 ? dc_ratio_ceil(dc_ratio_of(allowed_us, period_us)) : NO_QUOTA;
}

/* From a line of /proc/self/cgroup, "ID:CONTROLLERS:PATH", up to the root. A container lacks the deeper
 * folders. */
static int64_t quota_along(dc_span line)
{
    dc_span id, controllers = {0};
    char group[PATH_MAX];
    int64_t least = NO_QUOTA;

    dc_span_split(&line, ':', &id);
    dc_span_split(&line, ':', &controllers);
    if (!line.text)
        return least;
    bool unified = !controllers.length, has_cpu = unified;
    for (dc_span name; dc_span_split(&controllers, ',', &name);)
        has_cpu |= dc_span_is(name, "cpu");
    const char *root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    snprintf(group, sizeof group, "%s%.*s", root, line.length > 1 ? (int)line.length : 0, line.text);
    for (; has_cpu && strlen(group) >= strlen(root); *strrchr(group, '/') = 0) {
        int64_t own = quota_of(group, unified);
        least = DC_MIN(least, own);
    }
    return least;
}

/* A container limited to two CPUs' worth of time can still see all of its machine's. */
static int64_t quota(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    int64_t least = NO_QUOTA;
    char line[PATH_MAX];

    if (!file)
        return least;
    while (fgets(line, sizeof line, file)) {
        int64_t own = quota_along((dc_span){line, strcspn(line, "\n")});
        least = DC_MIN(least, own);
    }
    fclose(file);
    return least;
}

int dc_cpu_count(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    int64_t most = count > 1 ? quota() : 1;
    return (int)DC_CLAMP(count, 1, most);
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
