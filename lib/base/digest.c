#include "base/digest.h"

#include <string.h>

dc_digester dc_digest_start(void)
{
    dc_digester digester;
    SHA256Init(&digester);
    return digester;
}

void dc_digest_add(dc_digester *digester, const void *bytes, size_t size)
{
    SHA256Update(digester, bytes, size);
}

void dc_digest_add_text(dc_digester *digester, const char *text)
{
    dc_digest_add(digester, text, strlen(text) + 1);
}

dc_digest dc_digest_finish(dc_digester *digester)
{
    char all[SHA256_DIGEST_STRING_LENGTH];
    dc_digest digest = {0};

    memcpy(digest.text, SHA256End(digester, all), DC_DIGEST_DIGITS);
    return digest;
}

dc_digest dc_digest_of(const void *bytes, size_t size)
{
    dc_digester digester = dc_digest_start();
    dc_digest_add(&digester, bytes, size);
    return dc_digest_finish(&digester);
}
