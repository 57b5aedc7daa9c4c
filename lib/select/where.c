#include "select/where.h"

#include <jq.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/library.h"

/* jv.h defines a static function that calls this. It is never used, but gcc keeps it at -O0. */
#pragma weak jv_get_kind

/* clang-format off */
#define FUNCTIONS(X) \
    X(jq_init) X(jq_set_error_cb) X(jq_compile) X(jq_start) X(jq_next) X(jq_teardown) \
    X(jv_parse_sized) X(jv_get_kind) X(jv_copy) X(jv_free) X(jv_invalid_has_msg) X(jv_invalid_get_msg) \
    X(jv_string_value) X(jv_dump_string)
/* clang-format on */

/* This hides the builtins that look outside. With anything in front of them, `include` and `import` do not
 * compile either. After halt_error, jq 1.6 frees the message again for each later input. */
#define PRELUDE                                                                                              \
    "def outside: error(\"an expression can read nothing but its input\"); def now: outside; "               \
    "def input: outside; def inputs: outside; def input_filename: outside; "                                 \
    "def input_line_number: outside; def modulemeta: outside; def get_search_list: outside; "                \
    "def get_prog_origin: outside; def get_jq_origin: outside; def env: {}; def localtime: gmtime; "         \
    "def strflocaltime(f): strftime(f); def halt: error(\"it halted\"); def halt_error: halt; "              \
    "def halt_error(status): halt; . | "

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} jq;

/* One state serves every thread. Compiling another takes 20 ms and a hidden environment, and a test takes a
 * microsecond or two once its input has been parsed. */
struct dc_where {
    const char *expression;
    jq_state *state;
    dc_error complaint; /* the compiler's first */
    pthread_mutex_t lock;
    atomic_bool has_kept, has_refused;
};

static bool load(dc_error *err)
{
    static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libjq.so.1", names, &jq, NULL, false};

    return dc_library_load(&library, err);
}

/* Takes over the message. A compiler's goes on to quote the program, with the prelude. */
static void set_cause(dc_error *err, jv message)
{
    static const char *const tails[] = {" (Unix shell quoting issues?)", " at <top-level>", "\n"};

    if (jq.jv_get_kind(message) != JV_KIND_STRING)
        message = jq.jv_dump_string(message, 0);
    const char *text = jq.jv_string_value(message), *head = "jq: error: ";
    if (strncmp(text, head, strlen(head)) == 0)
        text += strlen(head);
    size_t length = strnlen(text, 300);
    for (size_t i = 0; i < sizeof tails / sizeof *tails; i++) {
        const char *tail = memmem(text, length, tails[i], strlen(tails[i]));
        length = tail ? (size_t)(tail - text) : length;
    }
    dc_error_set(err, DC_INVALID, "%.*s", (int)length, text);
    jq.jv_free(message);
}

static void on_complaint(void *context, jv message)
{
    dc_where *where = context;

    if (where->complaint.fault)
        jq.jv_free(message);
    else
        set_cause(&where->complaint, message);
}

/* The compiler copies the environment into $ENV, and takes definitions from $HOME/.jq. */
static bool compile(dc_where *where, const char *program)
{
    char **environment = environ, *empty[] = {NULL};

    environ = empty;
    bool ok = jq.jq_compile(where->state, program);
    environ = environment;
    return ok;
}

static bool prepare(dc_where *where, dc_buffer *program, dc_error *err)
{
    dc_buffer_puts(program, PRELUDE);
    for (const char *at = where->expression; *at; at++)
        dc_buffer_putc(program, *at == '\r' ? ' ' : *at); /* from a file that was saved on Windows */
    if (program->failed || !(where->state = jq.jq_init()))
        return dc_fail_memory(err);
    jq.jq_set_error_cb(where->state, on_complaint, where);
    return compile(where, dc_buffer_text(program)) ||
           dc_fail(err, DC_INVALID, "jq cannot compile it: %.400s", where->complaint.text);
}

dc_where *dc_where_compile(const char *expression, dc_error *err)
{
    dc_where *where = load(err) ? dc_alloc(sizeof *where, err) : NULL;
    dc_buffer program = {0};

    if (!where)
        return NULL;
    *where = (dc_where){expression, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!prepare(where, &program, err)) {
        dc_where_free(where);
        where = NULL;
    }
    dc_buffer_free(&program);
    return where;
}

void dc_where_free(dc_where *where)
{
    if (where && where->state)
        jq.jq_teardown(&where->state);
    free(where);
}

/* Takes over an invalid value, which has no message where the results simply end. */
static bool check_end(jv end, dc_error *err)
{
    if (!jq.jv_invalid_has_msg(jq.jv_copy(end))) {
        jq.jv_free(end);
        return true;
    }
    set_cause(err, jq.jv_invalid_get_msg(end));
    return false;
}

/* Takes over the input. Values count their references without atomics, so none outlasts the lock. */
static bool run(jq_state *state, jv input, bool *keeps, dc_error *err)
{
    jq.jq_start(state, input, 0);
    while (!*keeps) {
        jv result = jq.jq_next(state);
        jv_kind kind = jq.jv_get_kind(result);
        if (kind == JV_KIND_INVALID)
            return check_end(result, err);
        *keeps = kind != JV_KIND_NULL && kind != JV_KIND_FALSE;
        jq.jv_free(result);
    }
    return true;
}

bool dc_where_test(dc_where *where, dc_buffer *json, bool *keeps, dc_error *err)
{
    *keeps = false;
    if (!dc_buffer_check(json, err))
        return false;
    if (json->size > INT_MAX)
        return dc_fail(err, DC_LIMIT, "--where: it is too large for jq");
    jv input = jq.jv_parse_sized(dc_buffer_text(json), (int)json->size);
    if (jq.jv_get_kind(input) == JV_KIND_INVALID) {
        set_cause(err, jq.jv_invalid_get_msg(input));
        return dc_context(err, "--where");
    }
    pthread_mutex_lock(&where->lock);
    bool ok = run(where->state, input, keeps, err);
    pthread_mutex_unlock(&where->lock);
    if (!ok)
        return dc_context(err, "--where");
    *(*keeps ? &where->has_kept : &where->has_refused) = true;
    return true;
}

bool dc_where_mentions(const dc_where *where, const char *name)
{
    return strstr(where->expression, name) != NULL;
}

bool dc_where_kept_nothing(const dc_where *where)
{
    return where->has_refused && !where->has_kept;
}
