/* An entry is the file KEY.clbin: the content, then a checksum of the key and the content. */
#include "base/binary_cache.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".clbin"

enum { MAX_CACHE_BYTES = 256 << 20, MAX_ENTRY_BYTES = 64 << 20, KEY_DIGITS = 16 };

static bool entry_path(char path[CLG_MAX_PATH], uint64_t key)
{
    clg_cache_folder(path);
    if (!*path)
        return false;
    clg_append(path, CLG_MAX_PATH, "/%016" PRIx64 SUFFIX, key);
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
            utimensat(AT_FDCWD, path, NULL, 0); /* marks it as recently used */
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

static bool remove_oldest_if_full(DIR *folder)
{
    char oldest[CLG_MAX_PATH] = "";
    time_t oldest_time = 0;
    int64_t total = 0;
    rewinddir(folder);
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat facts;
        if (!is_entry(file->d_name) || fstatat(dirfd(folder), file->d_name, &facts, 0) != 0)
            continue;
        total += facts.st_size;
        if (!*oldest || facts.st_mtime < oldest_time) {
            memcpy(oldest, file->d_name, strlen(file->d_name) + 1);
            oldest_time = facts.st_mtime;
        }
    }
    return total > MAX_CACHE_BYTES && unlinkat(dirfd(folder), oldest, 0) == 0;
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
    DIR *folder = opendir(folder_path);
    if (!folder)
        return;
    while (remove_oldest_if_full(folder))
        continue;
    closedir(folder);
}
