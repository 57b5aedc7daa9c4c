/* Files of the Hugging Face Hub, named hf://datasets/OWNER/NAME[@REVISION]/PATH. */
#pragma once

#include "base/buffer.h"

#define DC_HUB_SCHEME "hf://"

bool dc_hub_put_url(dc_buffer *url, const char *name, dc_error *err);
/* The Authorization header for the token that the Hub's own client would use; nothing if there is none. */
void dc_hub_put_authorization(dc_buffer *header);
