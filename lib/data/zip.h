/* The zips that npz and pth files are. */
#pragma once

#include "data/tree.h"

/* A map from the names of the files, each followed by a NUL, to their bytes, in the zip's order. */
dc_node *dc_parse_zip(dc_tree *tree, const uint8_t *bytes, size_t size);
