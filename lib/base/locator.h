/* Something to read, as the user named it: a path, a URL or a command. See input/locator.h. */
#pragma once

typedef struct {
    const char *name; /* without secrets, so it may be shown and stored; NULL if none was given */
    const struct dc_address *address; /* the name in full, which only opening sees; NULL for a plain path */
} dc_locator;
