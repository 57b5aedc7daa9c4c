/* A process's share of the inputs. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    int64_t index, count; /* takes inputs index, index + count, ... A count of 0 takes all. */
} dc_part;

bool dc_parse_part(const char *text, dc_part *part); /* I/N */
/* The share that torchrun's or Slurm's variables give this process. */
bool dc_part_from_environment(dc_part *part, dc_error *err);
