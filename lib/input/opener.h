/* Opens a remote input on a thread of its own, so that its first bytes are on their way while another is
 * read. */
#pragma once

#include <pthread.h>

#include "input/inputs.h"

/* Zeroed to begin with, but for the first two. */
typedef struct {
    const dc_inputs *inputs;
    const atomic_bool *stop;

    const dc_input *input; /* that is being opened, or NULL */
    pthread_t thread;
    dc_source source;
    bool ok;
    dc_error err;
} dc_opener;

void dc_opener_expect(dc_opener *opener, const dc_input *input);
/* As dc_input_open, whether or not the input was expected. */
bool dc_opener_open(dc_opener *opener, const dc_input *input, dc_source *source, dc_error *err);
void dc_opener_close(dc_opener *opener);
