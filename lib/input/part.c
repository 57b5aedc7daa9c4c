#include "input/part.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/size.h"

bool dc_parse_part(const char *text, dc_part *part)
{
    dc_span count = dc_span_of(text), index;
    dc_part parsed;

    dc_span_split(&count, '/', &index);
    if (!dc_parse_int(index, &parsed.index) || !dc_parse_int(count, &parsed.count))
        return false;
    if (parsed.index < 0 || parsed.index >= parsed.count)
        return false;
    *part = parsed;
    return true;
}

static bool read_number(const char *name, int64_t least, int64_t *number, dc_error *err)
{
    const char *text = getenv(name);
    if (!text)
        return dc_fail(err, DC_INVALID, "%s is not set", name);
    if (!dc_parse_int(dc_span_of(text), number) || *number < least)
        return dc_fail(err, DC_INVALID, "%s is '%.40s'; expected a whole number from %" PRId64 " up", name,
                       text, least);
    return true;
}

static bool read_part(const char *index, const char *count, dc_part *part, dc_error *err)
{
    if (!read_number(index, 0, &part->index, err) || !read_number(count, 1, &part->count, err))
        return false;
    if (part->index >= part->count)
        return dc_fail(err, DC_INVALID, "%s is %" PRId64 ", which is not below %s, %" PRId64, index,
                       part->index, count, part->count);
    return true;
}

/* The tasks of an srun that is typed in that shell inherit the variable, but not the terminal. */
static bool is_interactive_shell(void)
{
    int terminal = getenv("SLURM_PTY_PORT") ? open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* Launchers nest, and the innermost knows best: under torchrun inside mpirun or srun, a node's ranks share
 * the outer one's number. SLURM_NTASKS is no guide: a batch script has it too, though it is one process. */
bool dc_part_from_environment(dc_part *part, dc_error *err)
{
    static const char *const launchers[][2] = {
        {"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}};
    static const char step_tasks[] = "SLURM_STEP_NUM_TASKS";

    *part = (dc_part){0, 1};
    for (size_t i = 0; i < DC_COUNT(launchers); i++)
        if (getenv(launchers[i][0]))
            return read_part(launchers[i][0], launchers[i][1], part, err);
    if (is_interactive_shell())
        return true;
    if (getenv(step_tasks) && !read_number(step_tasks, 1, &part->count, err))
        return false;
    if (part->count > 1)
        return read_part("SLURM_PROCID", step_tasks, part, err);
    if (getenv("SLURM_ARRAY_TASK_ID"))
        return dc_fail(err, DC_INVALID,
                       "in a job array, a rerun of one task looks like a whole array; give --part "
                       "$SLURM_ARRAY_TASK_ID/N, with N the number of parts");
    return true;
}
