#include "run/tolerance.h"

#include <inttypes.h>

#include "base/size.h"

#define LEAST_TO_JUDGE 100

bool dc_tolerate(dc_tolerance *t, bool bad, dc_error *err)
{
    bool *slot = &t->lately[t->count++ % DC_ERROR_WINDOW];
    int64_t judged = DC_MIN(t->count, DC_ERROR_WINDOW);

    t->bad += bad;
    t->bad_lately += bad - *slot;
    *slot = bad;
    if (!t->bad_lately || !dc_given(t->limit.most))
        return true;
    if (!t->limit.is_percent)
        return t->bad <= t->limit.most.num ||
               dc_fail(err, DC_LIMIT, "stopped: more were bad than --max-errors %" PRId64 " allows",
                       t->limit.most.num);
    if (judged < LEAST_TO_JUDGE ||
        dc_ratio_compare(dc_ratio_of((dc_wide)t->bad_lately * 100, judged), t->limit.most) <= 0)
        return true;
    return dc_fail(err, DC_LIMIT,
                   "stopped: %d of the last %" PRId64 " were bad, which is over --max-errors %g%%",
                   t->bad_lately, judged, dc_ratio_value(t->limit.most));
}
