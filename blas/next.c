/* Finds the BLAS that a call would have reached without this library. */
#include "gemm.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct library {
    uintptr_t start, end;
    char path[PATH_MAX];
};

/* For the library that holds `address` or, without one, that comes after `countdown` others. */
struct search {
    uintptr_t address;
    int countdown;
    struct library found;
};

static int pick_library(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD) { /* these ascend */
            uintptr_t at = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
            start = at < start ? at : start;
            end = at + info->dlpi_phdr[i].p_memsz;
        }
    if (search->address ? search->address < start || search->address >= end : search->countdown--)
        return false;
    search->found.start = start;
    search->found.end = end;
    snprintf(search->found.path, sizeof search->found.path, "%s", info->dlpi_name);
    return true;
}

/* Keeps the function's library loaded. False if that is this one. */
static bool pin(const void *function)
{
    static const char here;
    Dl_info theirs, ours;
    if (!dladdr(function, &theirs) || !dladdr(&here, &ours) || theirs.dli_fbase == ours.dli_fbase)
        return false;
    dlopen(theirs.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return true;
}

/* In a library or in those that it needs. */
static void *find_from(const struct library *library, const char *symbol)
{
    void *handle = *library->path ? dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *found = dlsym(handle, symbol);
    found = found && pin(found) ? found : NULL;
    dlclose(handle);
    return found;
}

static void *find_in_global_scope(const char *symbol)
{
    void *found = dlsym(RTLD_NEXT, symbol);
    return found && pin(found) ? found : NULL;
}

void *find_elsewhere(const char *symbol)
{
    void *found = find_in_global_scope(symbol);
    for (int index = 1; !found; index++) {
        struct search search = {.countdown = index};
        if (!dl_iterate_phdr(pick_library, &search))
            break;
        found = find_from(&search.found, symbol);
    }
    return found;
}

/* As the dynamic linker does. Plug-ins such as NumPy load a BLAS for themselves, and two may differ
 * in the width of their integers. */
static void *find_gemm(char letter, bool by_cblas, const struct library *caller)
{
    char symbol[16];
    snprintf(symbol, sizeof symbol, by_cblas ? "cblas_%cgemm" : "%cgemm_", letter);
    void *found = find_in_global_scope(symbol);
    found = found ? found : find_from(caller, symbol);
    return found ? found : find_elsewhere(symbol);
}

/* The host of one function for one calling library. The list only grows, so it needs no lock. */
struct binding {
    struct binding *next;
    uintptr_t start, end;
    bool by_cblas;
    struct host host;
};

static struct binding *_Atomic bindings;

/* Apart, so that its large frame is not on the path of every small call. */
__attribute__((noinline)) static struct host *bind(char letter, bool by_cblas, uintptr_t caller)
{
    static struct host none;
    /* Generated code is in no library. */
    struct search search = {.address = caller, .found = {caller, caller + 1, ""}};
    dl_iterate_phdr(pick_library, &search);
    void *cblas = by_cblas ? find_gemm(letter, true, &search.found) : NULL;
    void *function = cblas ? cblas : find_gemm(letter, false, &search.found);
    struct binding *binding = function ? malloc(sizeof *binding) : NULL;
    if (!binding)
        return &none;
    *binding = (struct binding){.next = bindings,
                                .start = search.found.start,
                                .end = search.found.end,
                                .by_cblas = by_cblas,
                                .host = {function, letter, cblas != NULL, UNASKED}};
    while (!atomic_compare_exchange_weak(&bindings, &binding->next, binding))
        continue;
    return &binding->host;
}

struct host *host_of(char letter, bool by_cblas, const void *caller)
{
    const uintptr_t at = (uintptr_t)caller;
    for (struct binding *binding = bindings; binding; binding = binding->next)
        if (binding->host.letter == letter && binding->by_cblas == by_cblas &&
            at >= binding->start && at < binding->end)
            return &binding->host;
    return bind(letter, by_cblas, at);
}
