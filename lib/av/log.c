#include "av/log.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "av/ffmpeg.h"
#include "base/size.h"

static _Thread_local dc_listener *current_listener;
static _Thread_local void *current_context;

/* Logged as errors, though no pixel or sample is the worse for them. */
static const char *const harmless[] = {
    "mmco: unref short failure",   /* an open group of pictures frees references from before the seek */
    "SEI",                         /* captions, timing hints and the like */
    "unable to decode APP fields", /* a camera's notes in Motion JPEG */
    "EOI missing",
    "first frame is no keyframe", /* H.261 has none */
};

static bool is_complaint(int level, const char *format)
{
    if (level > AV_LOG_ERROR)
        return strncmp(format, "concealing ", 11) == 0 || strncmp(format, "Packet corrupt", 14) == 0;
    for (size_t i = 0; i < DC_COUNT(harmless); i++)
        if (strstr(format, harmless[i]))
            return false;
    return true;
}

static void on_log(void *object, int level, const char *format, va_list args)
{
    static const char corrupt[] = "Packet corrupt (stream = ";
    dc_complaint complaint = {.object = object, .corrupt_stream = -1};

    if (!current_listener || level > AV_LOG_INFO || !is_complaint(level, format))
        return;
    vsnprintf(complaint.text, sizeof complaint.text, format, args);
    size_t length = strlen(complaint.text);
    while (length &&
           (isspace((unsigned char)complaint.text[length - 1]) || strchr(".!", complaint.text[length - 1])))
        complaint.text[--length] = 0;
    if (strncmp(complaint.text, corrupt, sizeof corrupt - 1) == 0)
        complaint.corrupt_stream = (int)strtol(complaint.text + sizeof corrupt - 1, NULL, 10);
    if (length)
        current_listener(current_context, &complaint);
}

void dc_log_install(void)
{
    dc_av.av_log_set_callback(on_log);
}

void dc_log_listen(dc_listener *listener, void *context)
{
    current_listener = listener;
    current_context = context;
}
