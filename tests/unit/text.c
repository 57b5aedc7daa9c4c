/* UTF-8, escaping, JSON and the names that patterns give. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/size.h"
#include "base/text.h"
#include "chance.h"
#include "check.h"
#include "io/pattern.h"

static dc_buffer out;
static dc_error err;

/* Compares what has been written, and clears it. */
static bool wrote(const char *expected)
{
    bool same = strcmp(dc_buffer_text(&out), expected) == 0;
    dc_buffer_clear(&out);
    return same;
}

static void utf8_is_strict(void)
{
    static const char *const good[] = {"a", "\xc2\x80", "\xed\x9f\xbf", "\xee\x80\x80", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {"\x80",     "\xc0\xaf", "\xe0\x9f\xbf",     "\xed\xa0\x80",    "\xff",
                                      "\xe2\x82", "\xc3(",    "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < DC_COUNT(good); i++)
        CHECK(dc_utf8_length(good[i], strlen(good[i])) == strlen(good[i]));
    for (size_t i = 0; i < DC_COUNT(bad); i++)
        CHECK(!dc_utf8_valid(bad[i], strlen(bad[i])));
}

static void control_characters_are_spelled_out(void)
{
    static const char text[] = "é\n\033[m\xc2\x9b\xff\\";
    dc_put_visible(&out, text, strlen(text));
    CHECK(wrote("é\\n\\x1b[m\\xc2\\x9b\\xff\\"));
    dc_put_cell(&out, "a\tb\\t");
    CHECK(wrote("a\\tb\\\\t"));
    dc_json_put_string(&out, text);
    CHECK(wrote("\"é\\n\\u001b[m\\u009b\\ufffd\\\\\""));
}

static void any_name_survives_escaping(void)
{
    static const char bytes[] = "%%41aF\"\\\n\xc3\xa9\xe2\x82\xac\xff";
    dc_buffer escaped = {0};

    for (int round = 0; round < 5000; round++) {
        char name[9] = "";
        for (int i = between(0, 7); i >= 0; i--)
            name[i] = bytes[between(0, (int)sizeof bytes - 2)];
        dc_buffer_clear(&escaped);
        bool needed = dc_put_name(&escaped, name);
        CHECK(needed == !dc_utf8_valid(name, strlen(name)));
        CHECK(dc_utf8_valid(dc_buffer_text(&escaped), escaped.size));
        (needed ? dc_put_unescaped_name : dc_buffer_puts)(&out, dc_buffer_text(&escaped));
        CHECK(wrote(name));
        dc_json_put_string(&out, name);
        CHECK(dc_json_check(dc_buffer_text(&out), out.size, &(dc_json_rules){0}, &err));
        dc_buffer_clear(&out);
    }
    dc_buffer_free(&escaped);
}

static void numbers_are_written_briefly(void)
{
    dc_json_put_number(&out, 0.1F, true);
    CHECK(wrote("0.1"));
    dc_json_put_number(&out, 0.1 + 0.2, false);
    CHECK(wrote("0.30000000000000004"));
    dc_json_put_number(&out, NAN, false);
    CHECK(wrote("null"));
    dc_buffer_put_int(&out, INT64_MIN);
    CHECK(wrote("-9223372036854775808"));
    dc_put_seconds(&out, -1001, (dc_ratio){1, 30000});
    CHECK(wrote("-0.033367"));
    dc_put_seconds(&out, 19999999, (dc_ratio){1, 10000000});
    CHECK(wrote("2.000000"));
    CHECK(strcmp(dc_size_text(1536 * DC_KIB).text, "1.5 MiB") == 0);
}

static bool is_json(const char *text, dc_json_rules rules)
{
    return dc_json_check(text, strlen(text), &rules, &err);
}

static void json_is_strict(void)
{
    static const char *const good[] = {"0", " -1.5E+3 ", "[]", "{}", "[[],{\"\":null}]", "\"\\u0000\\/\""};
    static const char *const bad[] = {"",          "01",     "1.",  "+1",  "[1,]",    "{\"a\":1,}",
                                      "{1:2}",     "[}",     "1 2", "NaN", "{\"a\"}", "\"\\x\"",
                                      "\"\\u12\"", "\"\t\"", "[",   "tru", "[,1]",    "\"\xff\""};
    for (size_t i = 0; i < DC_COUNT(good); i++)
        CHECK(is_json(good[i], (dc_json_rules){.max_depth = 2}));
    for (size_t i = 0; i < DC_COUNT(bad); i++)
        CHECK(!is_json(bad[i], (dc_json_rules){.max_depth = 2}) && err.fault == DC_DAMAGED);
    CHECK(!is_json("[[[]]]", (dc_json_rules){.max_depth = 2}) && err.fault == DC_LIMIT);
}

static void compact_json_keeps_its_digits(void)
{
    CHECK(is_json("{ \"a b\" :\n[ -Infinity, 123456789012345678901 ] }", (dc_json_rules){2, true, &out}));
    CHECK(wrote("{\"a b\":[null,123456789012345678901]}"));
}

/* With NULL, whether the key is refused. */
static bool names(const char *text, const char *key, const char *expected)
{
    dc_pattern pattern;
    if (!dc_pattern_open(&pattern, text, &err))
        return false;
    const char *path = dc_pattern_name(&pattern, 7, &(dc_naming){.key = key}, &err);
    bool same = path && expected ? strcmp(path, expected) == 0 : path == expected;
    dc_pattern_close(&pattern);
    return same;
}

static void patterns_fill_in_their_fields(void)
{
    static const char *const malformed[] = {"{", "}", "{}", "{m}", "{n:x}", "{n:99}", "{key:4}", "{n"};
    dc_pattern pattern;

    CHECK(names("{n}-{n:04}-{n:02d}", "", "7-0007-07"));
    CHECK(names("{{{stem}}}.npy", "a.b/c.d.mp4", "{c.d}.npy"));
    CHECK(names("{stem}", ".hidden", ".hidden"));
    CHECK(names("{key}", "{n}", "{n}"));
    for (size_t i = 0; i < DC_COUNT(malformed); i++)
        CHECK(!dc_pattern_open(&pattern, malformed[i], &err));
}

static void no_key_leaves_the_folder(void)
{
    CHECK(names("../out/{key}", "/a/./b//c", "../out/a/b/c"));
    CHECK(names("{key}", "/a", "a"));
    CHECK(names("{key}", "-", "./-"));
    CHECK(names("out/{key}.npy", "a/../../b", NULL));
    CHECK(names("out/.{key}/x", ".", NULL));
    CHECK(names("out/{stem}/x", "...", NULL));
    CHECK(names("out/{key}", "", NULL));
}

static void a_name_is_given_once(void)
{
    dc_pattern pattern;
    CHECK(dc_pattern_open(&pattern, "{key}", &err));
    CHECK(dc_pattern_name(&pattern, 0, &(dc_naming){.key = "a/b"}, &err));
    CHECK(!dc_pattern_name(&pattern, 1, &(dc_naming){.key = "./a//b"}, &err));
    dc_pattern_close(&pattern);
}

int main(void)
{
    RUN(utf8_is_strict);
    RUN(control_characters_are_spelled_out);
    RUN(any_name_survives_escaping);
    RUN(numbers_are_written_briefly);
    RUN(json_is_strict);
    RUN(compact_json_keeps_its_digits);
    RUN(patterns_fill_in_their_fields);
    RUN(no_key_leaves_the_folder);
    RUN(a_name_is_given_once);
    dc_buffer_free(&out);
    return check_status();
}
