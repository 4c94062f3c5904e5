#include "libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>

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

void *find_for(const struct library *caller, const char *symbol)
{
    void *found = find_in_global_scope(symbol);
    found = found ? found : find_from(caller, symbol);
    return found ? found : find_elsewhere(symbol);
}

struct library library_at(uintptr_t address)
{
    struct search search = {.address = address, .found = {address, address + 1, ""}};
    dl_iterate_phdr(pick_library, &search);
    return search.found;
}
