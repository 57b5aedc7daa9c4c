/* FFmpeg reports much damage only in its log. Nothing is printed; a caller listens while it makes a call.
 * Every decoder runs on its caller's thread, so a message always belongs to the call under way. */
#pragma once

#include <stdbool.h>

typedef struct {
    const void *object; /* that logged it */
    int corrupt_stream; /* for a demuxer's notice of a corrupt packet; else -1 */
    char text[160];
} dc_log_message;

typedef void dc_log_handler(void *context, const dc_log_message *message);

void dc_log_install(void);
/* Sends this thread's complaints to `handler`, or nowhere if that is NULL. */
void dc_log_capture(dc_log_handler *handler, void *context);
