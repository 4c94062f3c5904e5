#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static clgemm_status add_pair(struct line *line, const char *key, const char *value)
{
    for (int i = 0; i < line->count; i++)
        if (strcmp(line->pairs[i].key, key) == 0)
            return clg_fail(CLGEMM_INVALID, "%s is given twice; keep one", key);
    if (line->count == CLG_MAX_PAIRS)
        return clg_fail(CLGEMM_INVALID, "more than %d keys on one line", CLG_MAX_PAIRS);
    line->pairs[line->count].key = key;
    line->pairs[line->count++].value = value;
    return CLGEMM_SUCCESS;
}

struct splitter {
    const char *from;
    char *to;
};

/* Copies the text up to one of `ends`, and moves on to what follows that and any spaces. */
static const char *take(struct splitter *splitter, const char *ends, bool quoted)
{
    const char *taken = splitter->to;
    for (splitter->from += quoted; !strchr(ends, *splitter->from); splitter->from++)
        *splitter->to++ = (char)(quoted ? *splitter->from : ascii_lower(*splitter->from));
    *splitter->to++ = '\0';
    splitter->from += quoted;
    splitter->from += strspn(splitter->from, SPACES);
    return taken;
}

static clgemm_status split_pair(struct line *line, struct splitter *splitter)
{
    const char *key = take(splitter, SPACES "#=", false);
    if (*splitter->from != '=')
        return clg_fail(CLGEMM_INVALID, "expected key=value after \"%s\", found \"%s\"", line->word,
                        key);
    splitter->from += 1 + strspn(splitter->from + 1, SPACES);
    const char quote[] = {*splitter->from, '\0'};
    bool quoted = *quote == '"' || *quote == '\'';
    if (quoted && !strchr(splitter->from + 1, *quote))
        return clg_fail(CLGEMM_INVALID, "%s has no closing quote", key);
    const char *value = take(splitter, quoted ? quote : SPACES "#", quoted);
    if (!*key)
        return clg_fail(CLGEMM_INVALID, "\"=%s\" has no key; write key=value", value);
    if (!quoted && (!*value || strchr(value, '=') || *splitter->from == '='))
        return clg_fail(CLGEMM_INVALID, "%s=%s: give %s one value, and put a space after it", key,
                        value, key);
    return add_pair(line, key, value);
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
    struct splitter splitter = {text + strspn(text, SPACES), line->storage};
    line->word = take(&splitter, SPACES "#", false);
    line->count = 0;
    while (*splitter.from && *splitter.from != '#')
        CLG_TRY(split_pair(line, &splitter));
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

void clg_printable_line(char *line, size_t capacity, const char *text)
{
    snprintf(line, capacity, "%.*s", (int)strcspn(text, "\r\n"), text);
    for (; *line; line++)
        if (*line < ' ' || *line > '~')
            *line = '?';
}

const char *clg_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
