/* FFmpeg reports much damage only in its log. Nothing is printed; a caller listens while it makes a call.
 * Every decoder runs on its caller's thread, so a message always belongs to the call under way. */
#pragma once

#include <stdbool.h>

typedef struct {
    const void *object; /* that logged it */
    int corrupt_stream; /* for a demuxer's notice of a corrupt packet; else -1 */
    char text[160];
} dc_complaint;

typedef void dc_listener(void *context, const dc_complaint *complaint);

void dc_log_install(void);
/* Sends this thread's complaints to `listener`, or nowhere if that is NULL. */
void dc_log_listen(dc_listener *listener, void *context);
