/* SHA-256, for names that must tell nothing of what they were made from. */
#pragma once

#include <sha2.h>
#include <stddef.h>

#define DC_DIGEST_DIGITS 32

typedef SHA2_CTX dc_digester;

typedef struct {
    char text[DC_DIGEST_DIGITS + 1];
} dc_digest;

dc_digester dc_digest_start(void);
void dc_digest_add(dc_digester *digester, const void *bytes, size_t size);
void dc_digest_add_text(dc_digester *digester, const char *text); /* with its NUL */
dc_digest dc_digest_finish(dc_digester *digester);
/* All of that at once. */
dc_digest dc_digest_of(const void *bytes, size_t size);
