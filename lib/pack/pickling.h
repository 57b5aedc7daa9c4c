/* The pieces of a Python pickle, of protocol 3: the first that holds bytes as they are. */
#pragma once

#include "base/buffer.h"
#include "base/parse.h"
#include "record/record.h"

#define DC_PICKLE_START "\x80\x03"
#define DC_TORCH_PICKLE_START "\x80\x02" /* torch.load warns of any other */
#define DC_PICKLE_STOP "."
/* Items, or keys and values in turn, go between each pair. */
#define DC_PICKLE_LIST "]("
#define DC_PICKLE_END_LIST "e"
#define DC_PICKLE_DICT "}("
#define DC_PICKLE_END_DICT "u"

void dc_pickle_put_int(dc_buffer *out, int64_t value);
void dc_pickle_put_text(dc_buffer *out, dc_span text);
/* The bytes themselves must follow. */
void dc_pickle_begin_bytes(dc_buffer *out, size_t size);

/* Each is false if its library has no such type. The second refers to a storage, whose file is the caller's
 * to write. */
bool dc_pickle_put_array(dc_buffer *out, const dc_tensor *tensor);
bool dc_pickle_put_torch_tensor(dc_buffer *out, const dc_tensor *tensor, const char *storage);
