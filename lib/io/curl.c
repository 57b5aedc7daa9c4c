#include "io/curl.h"

struct dc_curl_functions dc_curl;

static CURLcode started; /* after a failure, nothing else of libcurl's may be called */

static void prepare(void)
{
    started = dc_curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

bool dc_curl_load(dc_error *err)
{
    static const char *const names[] = {DC_CURL_FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libcurl.so.4", names, &dc_curl, prepare, false};

    if (!dc_library_load(&library, err))
        return false;
    if (started != CURLE_OK)
        return dc_fail(err, DC_SYSTEM, "libcurl does not start (its error %d)", (int)started);
    return true;
}
