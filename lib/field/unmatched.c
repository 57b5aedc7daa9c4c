#include "field/unmatched.h"

#include <stdlib.h>

bool dc_unmatched_add_fields(dc_unmatched *u, const char *option, const char *fields)
{
    for (dc_span rest = fields ? dc_span_of(fields) : (dc_span){0}, name; dc_span_split(&rest, ',', &name);)
        if (name.length && !DC_PUSH(&u->names, (dc_named_field){.option = option, .name = name}))
            return false;
    return true;
}

bool dc_unmatched_add_rules(dc_unmatched *u, const char *option, const dc_suffix_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        if (!DC_PUSH(&u->names, (dc_named_field){option, rules->at[i].suffix, true, rules->at[i].field}))
            return false;
    return true;
}

static bool matches(const dc_unmatched *u, const dc_named_field *named, dc_span field)
{
    if (!named->is_suffix)
        return dc_span_is_like(field, named->name);
    dc_drop_suffix(&field, dc_span_of("gz"));
    const dc_suffix_rule *handler = u->handlers ? dc_find_rule(u->handlers, field) : NULL;
    if (dc_drop_suffix(&field, named->name))
        return true;
    return handler && dc_drop_suffix(&field, handler->suffix) && dc_drop_suffix(&field, named->name);
}

/* With the rest of its list. */
static void take_out(dc_unmatched *u, size_t place)
{
    const char *list = u->names.at[place].list;
    size_t kept = 0;

    for (size_t i = 0; i < u->names.count; i++)
        if (i != place && (!list || u->names.at[i].list != list))
            u->names.at[kept++] = u->names.at[i];
    u->names.count = kept;
}

void dc_unmatched_see(dc_unmatched *u, const char *field)
{
    for (size_t i = u->names.count; i-- > 0;)
        if (i < u->names.count && matches(u, &u->names.at[i], dc_span_of(field)))
            take_out(u, i);
}

bool dc_unmatched_take(dc_unmatched *u, dc_error *warning)
{
    if (!u->names.count) {
        free(u->names.at);
        *u = (dc_unmatched){0};
        return false;
    }
    const dc_named_field *named = u->names.at;
    dc_error_set(warning, DC_INVALID, "--%s: no sample has a field %s %.*s; shardcat list shows their fields",
                 named->option, named->is_suffix ? "that ends with" : "named",
                 (int)DC_MIN(named->name.length, 100), named->name.text);
    take_out(u, 0);
    return true;
}
