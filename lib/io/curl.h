/* Inside io/: libcurl, loaded on first use. */
#pragma once

#include <curl/curl.h>

#include "base/library.h"

#define DC_CURL_FUNCTIONS(X)                                                                                 \
    X(curl_easy_cleanup)                                                                                     \
    X(curl_easy_getinfo)                                                                                     \
    X(curl_easy_header)                                                                                      \
    X(curl_easy_init)                                                                                        \
    X(curl_easy_pause)                                                                                       \
    X(curl_easy_reset)                                                                                       \
    X(curl_easy_setopt)                                                                                      \
    X(curl_easy_strerror)                                                                                    \
    X(curl_free)                                                                                             \
    X(curl_global_init)                                                                                      \
    X(curl_multi_add_handle)                                                                                 \
    X(curl_multi_cleanup)                                                                                    \
    X(curl_multi_info_read)                                                                                  \
    X(curl_multi_init)                                                                                       \
    X(curl_multi_perform)                                                                                    \
    X(curl_multi_poll)                                                                                       \
    X(curl_multi_remove_handle)                                                                              \
    X(curl_slist_append)                                                                                     \
    X(curl_slist_free_all)                                                                                   \
    X(curl_url)                                                                                              \
    X(curl_url_cleanup)                                                                                      \
    X(curl_url_get)                                                                                          \
    X(curl_url_set)

/* The header wraps these in macros, which would take the pointers' names for calls. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

extern struct dc_curl_functions {
    DC_CURL_FUNCTIONS(DC_LIBRARY_POINTER)
} dc_curl;

bool dc_curl_load(dc_error *err);
