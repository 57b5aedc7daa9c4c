/* The JSON checker, held to cJSON, and the writer of strings. */
#include "fuzz.h"

#include <cjson/cJSON.h>

#include "base/json.h"
#include "base/text.h"

/* The members of a compact object, put together again, are the object. */
static void require_members(dc_span object)
{
    dc_buffer again = {0};
    dc_span rest = object, name, value;

    dc_buffer_putc(&again, '{');
    while (dc_json_next_member(&rest, &name, &value))
        dc_buffer_printf(&again, "%s%.*s:%.*s", again.size > 1 ? "," : "", (int)name.length, name.text,
                         (int)value.length, value.text);
    dc_buffer_putc(&again, '}');
    REQUIRE(dc_span_is(object, dc_buffer_text(&again)));
    dc_buffer_free(&again);
}

/* cJSON refuses half of a surrogate pair, and reads no more than 63 characters of a number. */
static bool is_beyond_cjson(const char *text)
{
    for (const char *at = text; *at; at++)
        if (strncasecmp(at, "\\ud", 3) == 0 || strspn(at, "0123456789+-.eE") > 63)
            return true;
    return false;
}

static void require_same_value(const char *text, const char *compact)
{
    cJSON *values[] = {dc_json_parse(text), dc_json_parse(compact)};
    REQUIRE(values[0] && values[1]);
    char *printed[] = {cJSON_PrintUnformatted(values[0]), cJSON_PrintUnformatted(values[1])};
    REQUIRE(strcmp(printed[0], printed[1]) == 0);
    for (int i = 0; i < 2; i++) {
        cJSON_Delete(values[i]);
        cJSON_free(printed[i]);
    }
}

static void require_quotable(const char *bytes, size_t size)
{
    dc_buffer quoted = {0};

    dc_json_put_text(&quoted, bytes, size);
    require_json(quoted.data, quoted.size);
    if (dc_utf8_valid(bytes, size) && !memchr(bytes, 0, size)) {
        cJSON *back = dc_json_parse(dc_buffer_text(&quoted));
        REQUIRE(cJSON_IsString(back) && dc_span_is((dc_span){bytes, size}, back->valuestring));
        cJSON_Delete(back);
    }
    dc_buffer_free(&quoted);
}

void fuzz_json(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    char *text = fuzz_text(data, size);
    dc_buffer compact = {0};
    dc_error err = {0};

    bool strict = dc_json_check(bytes, size, &(dc_json_rules){.max_depth = fuzz_limits.depth}, &err);
    if (!strict)
        require_refusal(&err);
    if (dc_json_check(bytes, size, &(dc_json_rules){fuzz_limits.depth, true, &compact}, &err)) {
        REQUIRE(dc_utf8_valid(bytes, size) && strlen(text) == size);
        require_json(compact.data, compact.size);
        if (compact.data[0] == '{')
            require_members((dc_span){dc_buffer_text(&compact), compact.size});
        if (strict && !is_beyond_cjson(text))
            require_same_value(text, dc_buffer_text(&compact));
    } else {
        REQUIRE(!strict);
    }
    require_quotable(bytes, size);
    dc_buffer_free(&compact);
    free(text);
}
