/* Fades are found first, then cuts, then dissolves. Each kind claims its frames from the kinds after it. */
#include "shot/detect.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"

#define STILL_MOTION 1.5f /* levels; the most that coding noise gives a still picture, */
#define REPEAT_MOTION 4   /* and one that is repeated amid motion, when the encoder goes on mending it */
#define REPEAT_STIR 4
#define REPEAT_SHARE 0.4f /* of the stir on both sides */

#define DARK_LEVEL 24
#define WHITE_LEVEL 230
#define LEAST_RAMP 3     /* steps of a fade */
#define LEAST_FADE 6     /* levels */
#define HOLD_SECONDS 1.5 /* a longer blank is a shot of its own */
#define FADE_STRENGTH 4

#define FLASH_SECONDS 0.25
#define NEIGHBOURS 6 /* on each side, that show how much a shot changes anyway */
#define NEIGHBOUR_SECONDS 0.5
#define CUT_CHANGE 0.1f  /* that makes a cut between still pictures, */
#define CUT_FACTOR 1.05f /* and how much of the change on each side is added to that */
#define CUT_MOTION 2.0f  /* levels; a keyframe alters a dim picture by less */

#define JUMP_CHANGE 0.03f /* as those two, for a cut within one scene */
#define JUMP_FACTOR 0.8f
#define JUMP_JOLT 3 /* levels */
#define JUMP_STIR 12
#define JUMP_LASTING 0.75f
#define JUMP_CALM 0.12f /* a scene that changes more has jolts of its own */

#define DISSOLVE_SCORE 0.07f

typedef struct {
    const dc_measures *m;
    int64_t count;
    double rate;
    float threshold;
    bool *claimed; /* for each frame: the step to it belongs to a boundary */
    dc_boundaries *found;
} detector;

static int64_t frames_in(const detector *d, double seconds)
{
    return (int64_t)fmin(fmax(seconds * d->rate, 1), INT32_MAX);
}

static bool keep(detector *d, dc_boundary boundary)
{
    return boundary.strength <= d->threshold || DC_PUSH(d->found, boundary);
}

static void claim(detector *d, int64_t first, int64_t last)
{
    for (int64_t i = DC_MAX(first, 0); i <= DC_MIN(last, d->count - 1); i++)
        d->claimed[i] = true;
}

/* Frozen frames */

/* Slow movement is as small as noise from one frame to the next, but it adds up. */
static bool is_still(const dc_measures *m, int64_t count, int64_t frame)
{
    if (m[frame].stir > 1 || m[frame].motion > STILL_MOTION)
        return false;
    for (int64_t i = DC_MAX(frame, DC_DRIFT_LAG); i < DC_MIN(frame + DC_DRIFT_LAG, count); i++)
        if (m[i].drift <= 1)
            return true;
    return count <= DC_DRIFT_LAG;
}

static float most_stir(const dc_measures *m, int64_t first, int64_t end)
{
    float most = first < end ? 0 : INFINITY;

    for (int64_t i = first; i < end; i++)
        most = fmaxf(most, m[i].stir);
    return most;
}

bool dc_is_frozen(const dc_measures *m, int64_t count, int64_t frame)
{
    if (!frame || m[frame].motion > REPEAT_MOTION || m[frame].stir > REPEAT_STIR)
        return false;
    float around = fminf(most_stir(m, DC_MAX(frame + 1 - DC_DRIFT_LAG, 1), frame),
                         most_stir(m, frame + 1, DC_MIN(frame + DC_DRIFT_LAG, count)));
    return is_still(m, count, frame) || fmaxf(m[frame].stir, 0.5f) < REPEAT_SHARE * around;
}

/* Fades */

static bool is_blank(const dc_measures *m)
{
    return m->contrast < DC_FLAT_CONTRAST && (m->mean < DARK_LEVEL || m->mean > WHITE_LEVEL);
}

/* How many frames beside a blank one fade to it; 0 if the picture comes at once. A fade goes on while its
 * steps keep about their size, but for repeated frames. */
static int64_t ramp_beside(const detector *d, int64_t blank, int direction)
{
    float reached = 0;
    int64_t length = 0, steps = 0;

    for (int64_t i = 1; i <= length + 3 && dc_in_range(blank + i * direction, 0, d->count - 1); i++) {
        float level = fabsf(d->m[blank + i * direction].mean - d->m[blank].mean), step = level - reached;
        float usual = steps ? reached / (float)steps : step;
        if (step > 3 * usual + LEAST_FADE)
            break;
        if (step <= usual / 3 || step < 0.1f)
            continue;
        reached = level;
        length = i;
        steps++;
    }
    return steps >= LEAST_RAMP && reached >= LEAST_FADE ? length : 0;
}

/* A blank that is a shot of its own has a boundary at each end that fades. Cuts see to the others. */
static bool keep_ends(detector *d, int64_t first, int64_t end, const dc_boundary *fade)
{
    if (fade->from < first && !keep(d, (dc_boundary){first, fade->from, first, FADE_STRENGTH}))
        return false;
    return fade->until == end || keep(d, (dc_boundary){end, end, fade->until, FADE_STRENGTH});
}

/* Frames `first` to `end` - 1 are blank. */
static bool judge_blank(detector *d, int64_t first, int64_t end)
{
    int64_t out = ramp_beside(d, first, -1), in = ramp_beside(d, end - 1, 1);
    int ramps = (out > 0) + (in > 0), sides = (first > 0) + (end < d->count);
    dc_boundary fade = {(first + end) / 2, first - out, end + in, FADE_STRENGTH};

    if (d->m[first].mean > WHITE_LEVEL && ramps < sides) /* a flash dies away too */
        return true;
    if (out)
        claim(d, fade.from + 1, end - 1);
    if (in)
        claim(d, first + 1, fade.until - 1);
    if (end - first > frames_in(d, HOLD_SECONDS))
        return keep_ends(d, first, end, &fade);
    if (sides < 2 || !ramps)
        return true;
    if (ramps == 1)
        fade.frame = out ? end : first;
    claim(d, first, end);
    return keep(d, fade);
}

static bool find_fades(detector *d)
{
    for (int64_t first = 0, end; first < d->count; first = end + 1) {
        for (end = first; end < d->count && is_blank(&d->m[end]);)
            end++;
        if (end > first && !judge_blank(d, first, end))
            return false;
    }
    return true;
}

/* Cuts */

/* The least change between any two frames near this step and on either side of it. After a flash the old
 * picture is back. */
static float lasting_change(const detector *d, int64_t frame)
{
    float least = d->m[frame].change[0];

    for (int k = 1; k < DC_LAGS && dc_lags[k] <= DC_MAX(frames_in(d, FLASH_SECONDS), 2); k++)
        for (int64_t i = DC_MAX(frame, dc_lags[k]); i < DC_MIN(frame + dc_lags[k], d->count); i++)
            least = fminf(least, d->m[i].change[k]);
    return least;
}

typedef struct {
    float change, jolt;
} unrest;

static void note_second(float value, float *greatest, float *second)
{
    *second = fmaxf(*second, fminf(*greatest, value));
    *greatest = fmaxf(*greatest, value);
}

/* The second greatest on one side, since the greatest may be another cut. */
static unrest usual_unrest(const detector *d, int64_t frame, int direction)
{
    int64_t reach = DC_MAX(frames_in(d, NEIGHBOUR_SECONDS), NEIGHBOURS / 2);
    unrest greatest = {0}, second = {0};

    for (int moving = 0; moving < NEIGHBOURS && reach--;) {
        frame += direction;
        if (!dc_in_range(frame, 1, d->count - 1))
            break;
        note_second(lasting_change(d, frame), &greatest.change, &second.change);
        note_second(d->m[frame].jolt, &greatest.jolt, &second.jolt);
        moving += !dc_is_frozen(d->m, d->count, frame);
    }
    return second;
}

/* Where time is cut out of one scene, most blocks are still found nearby. But all that moves jumps at once,
 * further than a keyframe alters any cell, and unlike after a flash nothing of it comes back. */
static float jump_strength(const dc_measures *m, float lasting, unrest usual)
{
    if (usual.change > JUMP_CALM || lasting < JUMP_LASTING * m->change[0])
        return 0;
    float jolt = m->jolt / fmaxf(1 + 2 * usual.jolt, JUMP_JOLT);
    return fminf(fminf(jolt, m->stir / JUMP_STIR), lasting / (JUMP_CHANGE + JUMP_FACTOR * usual.change));
}

static float cut_strength(const detector *d, int64_t frame)
{
    const dc_measures *m = &d->m[frame];

    if (d->claimed[frame] || m->change[0] <= JUMP_CHANGE * d->threshold)
        return 0;
    unrest before = usual_unrest(d, frame, -1), after = usual_unrest(d, frame, 1);
    unrest usual = {before.change + after.change, fmaxf(before.jolt, after.jolt)};
    float lasting = lasting_change(d, frame), strength = lasting / (CUT_CHANGE + CUT_FACTOR * usual.change);

    if (fmaxf(m->contrast, m[-1].contrast) < DC_FLAT_CONTRAST) /* so its colour may be all that changes */
        return strength;
    return fmaxf(fminf(strength, m->motion / CUT_MOTION), jump_strength(m, lasting, usual));
}

/* Where fields or frames were blended, a cut takes two steps. The greater is the boundary. */
static bool find_cuts(detector *d)
{
    for (int64_t frame = 1; frame < d->count; frame++) {
        float strength = cut_strength(d, frame);
        if (strength <= d->threshold)
            continue;
        bool has_twin = frame + 1 < d->count && cut_strength(d, frame + 1) > d->threshold;
        int64_t at = frame + (has_twin && d->m[frame + 1].change[0] > d->m[frame].change[0]);
        if (!keep(d, (dc_boundary){at, frame, frame + has_twin, strength}))
            return false;
        claim(d, frame, frame + has_twin);
    }
    return true;
}

/* Dissolves */

/* Its ends are different pictures, and its middle is near their mean and has lost detail as a mean does.
 * Movement can give any one of these, and a change of light the second. */
static float dissolve_strength(const dc_blend *blend)
{
    float least_fit = 0.37f + 0.22f * blend->skew * blend->skew; /* a pan to the sky loses detail too */
    float dip = fminf(blend->dip, 4 - 2 * blend->dip);           /* far more than a mean loses is a blur */
    return DC_CLAMP(blend->change - 0.1f, 0, 0.45f) * fmaxf(blend->fit - least_fit, 0) * DC_CLAMP(dip, 0, 1) /
           DISSOLVE_SCORE;
}

static bool is_unclaimed(const detector *d, const dc_boundary *b)
{
    for (int64_t i = b->from; i <= b->until; i++)
        if (d->claimed[i])
            return false;
    return true;
}

static bool list_dissolves(const detector *d, dc_boundaries *candidates)
{
    for (int k = 0; k < DC_SPANS; k++) {
        for (int64_t end = dc_spans[k]; end < d->count; end++) {
            dc_boundary b = {end - dc_spans[k] / 2, end - dc_spans[k] + 1, end,
                             dissolve_strength(&d->m[end].blends[k])};
            if (b.strength > d->threshold && !DC_PUSH(candidates, b))
                return false;
        }
    }
    return true;
}

/* Many spans see each dissolve. The one that fits best claims its middle from the rest. */
static bool find_dissolves(detector *d)
{
    dc_boundaries candidates = {0};
    bool ok = list_dissolves(d, &candidates);

    dc_sort_by_strength(&candidates);
    for (size_t i = 0; ok && i < candidates.count; i++) {
        const dc_boundary *b = &candidates.at[i];
        if (!is_unclaimed(d, b))
            continue;
        int64_t quarter = (b->until - b->frame) / 2;
        claim(d, b->frame - quarter, b->frame + quarter);
        ok = keep(d, *b);
    }
    free(candidates.at);
    return ok;
}

static int by_frame(const void *left, const void *right)
{
    const dc_boundary *a = left, *b = right;

    if (a->frame != b->frame)
        return a->frame < b->frame ? -1 : 1;
    return (a->until > b->until) - (a->until < b->until);
}

static int by_strength(const void *left, const void *right)
{
    const dc_boundary *a = left, *b = right;

    if (a->strength != b->strength)
        return a->strength > b->strength ? -1 : 1;
    return by_frame(a, b);
}

void dc_sort_by_frame(dc_boundaries *list)
{
    if (list->count)
        qsort(list->at, list->count, sizeof *list->at, by_frame);
}

void dc_sort_by_strength(dc_boundaries *list)
{
    if (list->count)
        qsort(list->at, list->count, sizeof *list->at, by_strength);
}

bool dc_detect(const dc_measures *measures, int64_t count, double rate, float threshold,
               dc_boundaries *boundaries, dc_error *err)
{
    detector d = {measures, count, rate, threshold, calloc((size_t)count + 1, sizeof(bool)), boundaries};
    bool ok = d.claimed && find_fades(&d) && find_cuts(&d) && find_dissolves(&d);

    free(d.claimed);
    dc_sort_by_frame(boundaries);
    return ok || dc_fail_memory(err);
}
