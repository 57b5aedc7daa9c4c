#include "ffmpeg/log.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "ffmpeg/ffmpeg.h"

static _Thread_local dc_log_handler *current_handler;
static _Thread_local void *current_context;

/* Logged as errors, though no pixel or sample is the worse for them. */
static const char *const harmless[] = {
    "mmco: unref short failure",   /* an open group of pictures frees references from before the seek */
    "SEI",                         /* captions, timing hints and the like */
    "unable to decode APP fields", /* a camera's notes in Motion JPEG */
    "EOI missing",
    "first frame is no keyframe", /* H.261 has none */
};

static bool is_message(int level, const char *format)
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
    dc_log_message message = {.object = object, .corrupt_stream = -1};

    if (!current_handler || level > AV_LOG_INFO || !is_message(level, format))
        return;
    vsnprintf(message.text, sizeof message.text, format, args);
    size_t length = strlen(message.text);
    while (length &&
           (isspace((unsigned char)message.text[length - 1]) || strchr(".!", message.text[length - 1])))
        message.text[--length] = 0;
    if (strncmp(message.text, corrupt, sizeof corrupt - 1) == 0)
        message.corrupt_stream = (int)strtol(message.text + sizeof corrupt - 1, NULL, 10);
    if (length)
        current_handler(current_context, &message);
}

void dc_log_install(void)
{
    dc_av.av_log_set_callback(on_log);
}

void dc_log_capture(dc_log_handler *handler, void *context)
{
    current_handler = handler;
    current_context = context;
}
