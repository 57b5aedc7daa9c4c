/* One program for all targets: `fuzz --target=NAME`, then libFuzzer's own arguments. */
#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json.h"

#define TARGET_FLAG "--target="

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"records", fuzz_records},     {"npy", fuzz_npy},
    {"pickle", fuzz_pickle},       {"pth", fuzz_pth},
    {"msgpack", fuzz_msgpack},     {"cbor", fuzz_cbor},
    {"tenbin", fuzz_tenbin},       {"json", fuzz_json},
    {"exif", fuzz_exif},           {"png", fuzz_png},
    {"container", fuzz_container}, {"table", fuzz_table},
    {"pattern", fuzz_pattern},     {"time", fuzz_time},
    {"labels", fuzz_labels},       {"structure", fuzz_structure},
    {"report", fuzz_report},       {"archive", fuzz_archive},
    {"secrets", fuzz_secrets},     {"picture", fuzz_picture},
    {"index", fuzz_index},         {"places", fuzz_places},
    {"augment", fuzz_augment},
};

static fuzz_target *chosen;

const dc_limits fuzz_limits = {
    .pixels = 1 << 16, .record = 256 * DC_KIB, .header = 32 * DC_KIB, .depth = 64, .member = 256 * DC_KIB};

void fuzz_broken(const char *claim, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, claim);
    abort();
}

void require_refusal(const dc_error *err)
{
    REQUIRE(err->fault >= DC_DAMAGED && err->fault <= DC_LIMIT);
    REQUIRE(err->text[0] && memchr(err->text, 0, sizeof err->text));
}

void require_json(const void *text, size_t size)
{
    dc_error err;
    REQUIRE(dc_json_check(text, size, &(dc_json_rules){.max_depth = SIZE_MAX}, &err));
    REQUIRE(!memchr(text, '\n', size - 1));
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    return text;
}

int fuzz_file(const void *data, size_t size)
{
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("fuzz", 0);
    REQUIRE(ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    REQUIRE(lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *first = *argc > 1 ? (*argv)[1] : "";
    for (size_t i = 0; i < DC_COUNT(targets); i++)
        if (strncmp(first, TARGET_FLAG, strlen(TARGET_FLAG)) == 0 &&
            strcmp(first + strlen(TARGET_FLAG), targets[i].name) == 0)
            chosen = targets[i].run;
    if (chosen)
        return 0;
    fputs("the first argument must be " TARGET_FLAG " and one of:", stderr);
    for (size_t i = 0; i < DC_COUNT(targets); i++)
        fprintf(stderr, " %s", targets[i].name);
    fputc('\n', stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen(data, size);
    return 0;
}
