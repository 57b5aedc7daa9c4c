/* The list that --augment takes, and the plain operations that it comes to for one picture. */
#pragma once

#include "augment/ops.h"
#include "base/arena.h"

typedef struct {
    int op;
    double value;
} dc_step;

typedef struct {
    int count;
    dc_step at[DC_MOST_STEPS];
} dc_steps;

typedef struct dc_augment_entry dc_augment_entry;

/* Adds the entry's steps for a picture of this size. */
typedef void dc_policy(const dc_augment_entry *entry, dc_size size, dc_rng *rng, dc_steps *steps);

/* One word of the list. */
struct dc_augment_entry {
    dc_policy *draw;
    double chance;
    int count; /* of the operations that it draws */
    int op;
    double values[4]; /* an operation's two ends, or jitter's four strengths */
    /* For RandAugment */
    double magnitude, deviation, most_magnitude, each_chance;
    bool increasing;
};

dc_policy dc_draw_op, dc_draw_jitter, dc_draw_trivial, dc_draw_randaugment, dc_draw_timm;

/* The entries are kept in the arena. */
bool dc_parse_augmentation(const char *text, dc_arena *arena, dc_augmentation *list, dc_error *err);
void dc_draw_steps(const dc_augmentation *list, dc_size size, dc_rng rng, dc_steps *steps);
/* As a list that gives the same steps. */
void dc_put_steps(dc_buffer *out, const dc_steps *steps);

/* Values have six decimals, so that their text is short and says all. */
double dc_step_value(double value);
