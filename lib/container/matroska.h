/* What FFmpeg passes over in a Matroska file: its stated length, and the checksums of its clusters. */
#pragma once

#include "io/source.h"

/* The size that the file should have at least, or -1. */
int64_t dc_matroska_size(dc_source *source);

/* Zeroed to begin with. */
typedef struct {
    int64_t start, end; /* of the element that has been reached; no end until its header has come */
    int64_t next;       /* the byte that is wanted */
    uint8_t head[18];
    uint32_t stated, sum;
    bool is_lost;    /* no element starts at `start`, or none of a known size */
    bool has_failed; /* the cluster from `start` to `end` has */
} dc_cluster_sums;

/* Takes bytes of the file as they are read. Those that do not follow on from the rest are ignored. */
void dc_sum_clusters(dc_cluster_sums *sums, int64_t offset, const uint8_t *bytes, size_t size);
