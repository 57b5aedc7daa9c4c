/* The fuzz targets. Each gives any bytes to one parser, and aborts if what comes back breaks a promise. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "record/record.h"

typedef void fuzz_target(const uint8_t *data, size_t size);

fuzz_target fuzz_records, fuzz_npy, fuzz_pickle, fuzz_pth, fuzz_msgpack, fuzz_cbor, fuzz_tenbin, fuzz_json,
    fuzz_exif, fuzz_png, fuzz_picture, fuzz_container, fuzz_table, fuzz_pattern, fuzz_time, fuzz_labels,
    fuzz_structure, fuzz_report, fuzz_archive, fuzz_secrets, fuzz_index, fuzz_places, fuzz_augment;

/* Low, so that small inputs reach them and no run spends its time filling memory. */
extern const dc_limits fuzz_limits;

#define REQUIRE(claim) ((claim) ? (void)0 : fuzz_broken(#claim, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *claim, const char *file, int line);

/* A refusal has a message, and blames the input rather than the system. */
void require_refusal(const dc_error *err);
/* Strict JSON on one line. */
void require_json(const void *text, size_t size);
/* Unless it is over a limit, the record seals, reads back the same, and can be shown in every way. */
void require_valid_record(dc_record *record);

/* A copy that ends with a NUL, which the caller frees. */
char *fuzz_text(const uint8_t *data, size_t size);
/* The descriptor of a file in memory with just these bytes, valid until the next call. */
int fuzz_file(const void *data, size_t size);
