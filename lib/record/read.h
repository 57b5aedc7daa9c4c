/* Bytes to records. A plain .safetensors or .npy file reads as one record, keyed by its name. */
#pragma once

#include "data/npy.h"
#include "record/record.h"

typedef struct {
    dc_source *source; /* these three are the caller's, and the rest start at zero */
    const char *name;
    const dc_limits *limits;

    int64_t offset, count; /* of what has been read whole */
    size_t header_bytes;
    bool is_npy;
    dc_npy npy;
} dc_record_reader;

/* Reads the next header into `record`, whose tensors have no data yet. *found is false at the end. */
bool dc_read_header(dc_record_reader *reader, dc_record *record, bool *found, dc_error *err);
/* Reads the data for that header. Tensors of more than `largest` bytes may be checked and left without. */
bool dc_read_data(dc_record_reader *reader, dc_record *record, size_t largest, dc_error *err);

/* Whether a file that starts with these bytes is a stream, safetensors or npy. */
bool dc_starts_records(const uint8_t *start, size_t size);
/* The key of a batch's member, as the file system had it; of any other record, its own. */
void dc_record_put_member_key(const dc_record *record, size_t member, dc_buffer *out);
/* The "epoch" or "copy" of a batch's member, or of any other record; 0 if it has none. */
uint64_t dc_record_member_number(const dc_record *record, const char *name, size_t member);
/* Whether each field has the type and shape that its kind requires. */
bool dc_record_check_kinds(const dc_record *record, dc_error *err);
/* Whether the tensor, if it is a text or json field, holds that. JSON may be as Python writes it. */
bool dc_record_check_text(const dc_record *record, const dc_tensor *tensor, size_t max_depth, dc_error *err);

const char *dc_record_reader_library(void); /* the JSON parser's name and version */
