#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* Debian names a library's package after its soname: libzimg.so.2 is in libzimg2. */
static bool fail_to_load(const char *soname, const char *cause, dc_error *err)
{
    if (strstr(cause, "failed to map") || strstr(cause, "annot allocate memory") ||
        strstr(cause, "cannot map"))
        return dc_fail(err, DC_TRANSIENT, "out of memory while loading %s", soname);
    return dc_fail(err, DC_TRANSIENT, "needs %s (on Debian, install %.*s%s), which does not load: %s", soname,
                   (int)strcspn(soname, "."), soname, strrchr(soname, '.') + 1, cause);
}

static bool bind(dc_library *library, dc_error *err)
{
    void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return fail_to_load(library->soname, dlerror(), err);
    for (size_t i = 0; library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function)
            return dc_fail(err, DC_SYSTEM, "%s has no function %s", library->soname, library->names[i]);
        memcpy((char *)library->pointers + i * sizeof function, &function, sizeof function);
    }
    if (library->prepare)
        library->prepare();
    library->loaded = true;
    return true;
}

bool dc_library_load(dc_library *library, dc_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* the dynamic loader takes turns anyway */
    if (library->loaded)
        return true;
    pthread_mutex_lock(&lock);
    bool ok = library->loaded || bind(library, err);
    pthread_mutex_unlock(&lock);
    return ok;
}
