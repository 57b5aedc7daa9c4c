#include "input/part.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/parse.h"

bool dc_parse_part(const char *text, dc_part *part)
{
    dc_span count = dc_span_of(text), index;
    dc_part parsed;

    if (!dc_span_split(&count, '/', &index) || !dc_parse_int(index, &parsed.index) ||
        !dc_parse_int(count, &parsed.count) || parsed.index < 0 || parsed.index >= parsed.count)
        return false;
    *part = parsed;
    return true;
}

static bool read_number(const char *name, int64_t least, int64_t *number, dc_error *err)
{
    const char *text = getenv(name);
    if (!text)
        return dc_fail(err, DC_INVALID, "%s is not set", name);
    return (dc_parse_int(dc_span_of(text), number) && *number >= least) ||
           dc_fail(err, DC_INVALID, "%s is '%.40s'; expected a whole number from %" PRId64 " up", name, text,
                   least);
}

static bool read_part(const char *index, const char *count, dc_part *part, dc_error *err)
{
    return read_number(index, 0, &part->index, err) && read_number(count, 1, &part->count, err) &&
           (part->index < part->count ||
            dc_fail(err, DC_INVALID, "%s is %" PRId64 ", which is not below %s, %" PRId64, index, part->index,
                    count, part->count));
}

/* Under torchrun inside srun, a node's ranks share one SLURM_PROCID, so RANK comes first. SLURM_NTASKS is no
 * guide: a batch script has it too, though it is one process. */
bool dc_part_from_environment(dc_part *part, dc_error *err)
{
    static const char step_tasks[] = "SLURM_STEP_NUM_TASKS";

    *part = (dc_part){0, 1};
    if (getenv("RANK"))
        return read_part("RANK", "WORLD_SIZE", part, err);
    if (getenv(step_tasks) && !read_number(step_tasks, 1, &part->count, err))
        return false;
    if (part->count > 1)
        return read_part("SLURM_PROCID", step_tasks, part, err);
    return !getenv("SLURM_ARRAY_TASK_ID") ||
           dc_fail(err, DC_INVALID,
                   "in a job array, a rerun of one task looks like a whole array; give --part "
                   "$SLURM_ARRAY_TASK_ID/N, with N the number of parts");
}
