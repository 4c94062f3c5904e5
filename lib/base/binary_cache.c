/* An entry is the file KEY.clbin: the content, then a checksum of the key and the content. */
#include "base/binary_cache.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX ".clbin"

enum { MAX_CACHE_BYTES = 256 << 20, MAX_ENTRY_BYTES = 64 << 20, KEY_DIGITS = 16 };

static bool entry_path(char path[CLG_MAX_PATH], uint64_t key)
{
    clg_cache_folder(path);
    if (!*path)
        return false;
    clg_append(path, CLG_MAX_PATH, "%c%016" PRIx64 SUFFIX, *clg_separators, key);
    return true;
}

bool clg_cache_read(uint64_t key, char **bytes, size_t *size)
{
    char path[CLG_MAX_PATH];
    if (!entry_path(path, key) || clg_read_file(path, MAX_ENTRY_BYTES, bytes, size))
        return false;
    if (*size >= sizeof key) {
        *size -= sizeof key;
        uint64_t checksum = hash_bytes(key, *bytes, *size);
        if (memcmp(*bytes + *size, &checksum, sizeof checksum) == 0) {
            clg_touch_file(path); /* marks it as recently used */
            return true;
        }
    }
    clg_log("%s is damaged; building from source", path);
    free(*bytes);
    return false;
}

/* The user may point CLGEMM_CACHE at a folder that holds other files. */
static bool is_entry(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

struct census {
    const char *folder;
    char oldest[CLG_MAX_PATH];
    int64_t oldest_time, bytes;
};

static void count_entry(const char *name, void *argument)
{
    struct census *census = argument;
    char path[CLG_MAX_PATH];
    if (!is_entry(name))
        return;
    clg_join_path(path, census->folder, name);
    struct file_facts facts = clg_file_facts(path);
    census->bytes += facts.bytes;
    if (facts.kind != NO_FILE && facts.modified < census->oldest_time) {
        memcpy(census->oldest, path, strlen(path) + 1);
        census->oldest_time = facts.modified;
    }
}

static bool remove_oldest_if_full(const char *folder)
{
    struct census census = {.folder = folder, .oldest_time = INT64_MAX};
    return clg_list_folder(folder, count_entry, &census) && census.bytes > MAX_CACHE_BYTES &&
           clg_remove_file(census.oldest);
}

void clg_cache_write(uint64_t key, const char *bytes, size_t size)
{
    char path[CLG_MAX_PATH], folder_path[CLG_MAX_PATH];
    uint64_t checksum = hash_bytes(key, bytes, size);
    char *entry = entry_path(path, key) ? malloc(size + sizeof checksum) : NULL;
    if (!entry)
        return;
    memcpy(entry, bytes, size);
    memcpy(entry + size, &checksum, sizeof checksum);
    clg_cache_folder(folder_path);
    if (clg_make_folder(folder_path) || clg_replace_file(path, entry, size + sizeof checksum))
        clg_log("not caching a binary: %s", clgemm_error_message());
    free(entry);
    while (remove_oldest_if_full(folder_path))
        continue;
}
