#include "support/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static clgemm_status add_pair(struct line *line, const char *key, const char *value)
{
    if (!*key)
        return clg_fail(CLGEMM_INVALID, "\"=%s\" has no key; write key=value", value);
    if (!*value || strchr(value, '='))
        return clg_fail(CLGEMM_INVALID, "%s=%s: give %s one value, and put a space after it", key,
                        value, key);
    for (int i = 0; i < line->count; i++)
        if (strcmp(line->pairs[i].key, key) == 0)
            return clg_fail(CLGEMM_INVALID, "%s is given twice; keep one", key);
    if (line->count == CLG_MAX_PAIRS)
        return clg_fail(CLGEMM_INVALID, "more than %d keys on one line", CLG_MAX_PAIRS);
    line->pairs[line->count].key = key;
    line->pairs[line->count++].value = value;
    return CLGEMM_SUCCESS;
}

/* Copies the text before any comment, in lower case and without the spaces around '='. */
static void tidy(char *to, const char *from)
{
    for (char previous = '\0'; *from && *from != '#'; from++)
        if (!strchr(SPACES, *from) || (previous != '=' && from[strspn(from, SPACES)] != '='))
            previous = *to++ = ascii_lower(*from);
    *to = '\0';
}

clgemm_status clg_line_split(struct line *line, const char *text)
{
    if (strnlen(text, CLGEMM_MAX_TEXT) == CLGEMM_MAX_TEXT)
        return clg_fail(CLGEMM_INVALID, "the line is longer than the limit of %d bytes",
                        CLGEMM_MAX_TEXT - 1);
    /* Text from a document brings spaces, quotes and multiplication signs that only look right. */
    for (const char *at = text; *at && *at != '#'; at++)
        if ((*at < ' ' || *at > '~') && !strchr(SPACES, *at))
            return clg_fail(CLGEMM_INVALID, "column %td is not plain ASCII; type it again",
                            at - text + 1);
    tidy(line->storage, text);
    char *rest = NULL;
    const char *word = strtok_r(line->storage, SPACES, &rest);
    line->word = word ? word : "";
    line->count = 0;
    for (char *pair; word && (pair = strtok_r(NULL, SPACES, &rest));) {
        char *equals = strchr(pair, '=');
        if (!equals)
            return clg_fail(CLGEMM_INVALID, "expected key=value after \"%s\", found \"%s\"", word,
                            pair);
        *equals = '\0';
        CLG_TRY(add_pair(line, pair, equals + 1));
    }
    return CLGEMM_SUCCESS;
}

bool clg_read_number(const char **text, int64_t *number)
{
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    errno = 0;
    *number = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

void clg_append(char *text, size_t capacity, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, capacity - used, format, arguments);
    va_end(arguments);
}

const char *clg_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
