/* WebDataset's rule for a member's name: KEY.FIELD. */
#pragma once

/* The dot that ends a member's key, or NULL if the member belongs to no sample. */
const char *dc_end_of_key(const char *name);
