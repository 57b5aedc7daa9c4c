#include "input/opener.h"

static void *open_expected(void *argument)
{
    dc_opener *o = argument;
    o->ok = dc_input_open(o->inputs, o->input, &o->source, o->stop, &o->err);
    return NULL;
}

/* If the system has no more threads, it is opened in its turn. */
void dc_opener_expect(dc_opener *o, const dc_input *input)
{
    dc_opener_close(o);
    if (!dc_locator_is_remote(input->source))
        return;
    o->input = input;
    if (pthread_create(&o->thread, NULL, open_expected, o) != 0)
        o->input = NULL;
}

bool dc_opener_open(dc_opener *o, const dc_input *input, dc_source *source, dc_error *err)
{
    if (o->input != input)
        return dc_input_open(o->inputs, input, source, o->stop, err);
    pthread_join(o->thread, NULL);
    o->input = NULL;
    *source = o->source;
    *err = o->err;
    return o->ok;
}

void dc_opener_close(dc_opener *o)
{
    dc_source source;
    dc_error ignored;

    if (!o->input)
        return;
    dc_opener_open(o, o->input, &source, &ignored);
    dc_source_close(&source);
}
