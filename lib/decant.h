/* decant: reading and writing streams of records from C. decant(5) describes the format and has an example.
 *
 * This interface is stable: later releases add to it and change nothing. Objects are not shared between
 * threads unless the caller takes turns. Nothing here prints or exits. Link with -ldecant -lcjson -lm
 * -pthread. */
#ifndef DECANT_H
#define DECANT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DECANT_VERSION "0.3.0"

typedef struct decant_reader decant_reader;
typedef struct decant_record decant_record;

/* A view of a tensor, valid until its record is next read into, cleared or freed. */
typedef struct {
    const char *name;
    const char *dtype; /* as safetensors names it: "U8", "F32", "BF16", ... */
    int rank;
    const int64_t *shape;
    void *data; /* C order, little-endian, aligned for its type */
    size_t bytes;
} decant_tensor;

/* Functions that return int give -1 when they fail, and decant_error then has the cause: one line, which
 * lasts until the next failure with that record. */
const char *decant_error(const decant_record *record);

/* An empty record, or NULL if memory ran out. */
decant_record *decant_record_new(void);
void decant_record_clear(decant_record *record); /* keeps the memory for the next use */
void decant_record_free(decant_record *record);

/* Reading */

/* Reads from the position of `fd`, which stays the caller's, and never past the record asked for. Returns
 * NULL and sets errno if it fails. */
decant_reader *decant_reader_new(int fd);
/* Replaces the limits on a record's data (4 GiB) and on its header (16 MiB). */
void decant_reader_set_limits(decant_reader *reader, size_t record_bytes, size_t header_bytes);
void decant_reader_free(decant_reader *reader);

/* Replaces what `record` holds with the next record. Returns 1, or 0 at the end of the stream. A stream that
 * is cut or malformed gives -1, then and ever after. */
int decant_read(decant_reader *reader, decant_record *record);

/* These return 1 and fill in *tensor, or 0 if there is no such tensor. Indices count from 0. */
int decant_tensor_named(const decant_record *record, const char *name, decant_tensor *tensor);
int decant_tensor_at(const decant_record *record, size_t index, decant_tensor *tensor);

/* These return NULL if there is no such metadata. */
const char *decant_meta(const decant_record *record, const char *name);
const char *decant_meta_name_at(const decant_record *record, size_t index);

/* Writing. Names and values are UTF-8 and are copied; giving a name again replaces what it named. */

int decant_set_meta(decant_record *record, const char *name, const char *value);
/* Adds a tensor, and returns its memory: a copy of `data`, or zeros if that is NULL. NULL if it fails. */
void *decant_add_tensor(decant_record *record, const char *name, const char *dtype, int rank,
                        const int64_t *shape, const void *data);
/* Writes the whole record and returns 0. It must have a "key"; "source" defaults to the key. */
int decant_write(decant_record *record, int fd);

#ifdef __cplusplus
}
#endif

#endif
