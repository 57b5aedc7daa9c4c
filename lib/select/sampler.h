/* clipsample's choice of frames: a pure function of a complete timeline and the input's random draws. */
#pragma once

#include "base/limits.h"
#include "base/rng.h"
#include "select/selection.h"

enum { DC_UNIFORM, DC_SEGMENTS, DC_REGULAR_INDICES, DC_RANDOM_INDICES, DC_REGULAR_TIMES, DC_RANDOM_TIMES };
enum { DC_REPEAT_LAST, DC_WRAP, DC_POLICY_ERROR };
enum { DC_RULE_ROUND, DC_RULE_FLOOR };

extern const char *const dc_sampler_names[], *const dc_policy_names[], *const dc_rule_names[];

/* Zero is "not given" throughout. */
typedef struct {
    int sampler, policy, rule;
    int64_t frames, clips;
    dc_window window;
    dc_ratio snap;

    dc_ratio fps; /* uniform */
    int64_t min_frames, frame_multiple;
    int64_t total_pixels;     /* for the caller, to share among a clip's frames */
    bool jitter;              /* segments */
    int64_t stride;           /* the index samplers */
    dc_ratio interval, every; /* the time samplers */
    dc_window range;          /* where clips may start: frames or seconds, as the sampler counts */
} dc_sampling;

typedef struct {
    int64_t clips, frames;
    int64_t *index; /* [clips][frames] */
    /* From the samplers that step: when each clip starts, and how long all its steps last. Else NULL. */
    dc_ratio *starts, seconds;
} dc_clips;

bool dc_sampling_check(const dc_sampling *sampling, dc_error *err);
/* Whether anything but the sampler and the window has been given. */
bool dc_sampling_has_options(const dc_sampling *sampling);
bool dc_sampling_is_random(const dc_sampling *sampling);

bool dc_sample(const dc_sampling *sampling, const dc_timeline *timeline, dc_rng rng, const dc_limits *limits,
               dc_clips *clips, dc_error *err);
/* The clips of another video, whose frames show at the same times. */
bool dc_clips_follow(const dc_clips *leader, const dc_ratio *times, const dc_timeline *timeline,
                     dc_clips *clips, dc_error *err);
/* Adds clips that the same sampling chose. */
bool dc_clips_append(dc_clips *clips, const dc_clips *more, const dc_limits *limits, dc_error *err);
void dc_clips_free(dc_clips *clips);
