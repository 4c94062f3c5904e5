#include "base/text.h"

#include <errno.h>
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

static bool is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Of the character that starts with this byte; 0 if none does. */
static size_t character_length(char first)
{
    unsigned char byte = (unsigned char)first;
    return byte < 0x80   ? 1
           : byte < 0xC2 ? 0
           : byte < 0xE0 ? 2
           : byte < 0xF0 ? 3
           : byte < 0xF5 ? 4
                         : 0;
}

static size_t without_partial_character(const char *text, size_t length)
{
    for (size_t back = 1; back < 4 && back <= length; back++)
        if (!is_continuation(text[length - back]))
            return character_length(text[length - back]) > back ? length - back : length;
    return length;
}

int clg_prefix_length(const char *text, int most)
{
    size_t length = strnlen(text, (size_t)most);
    return (int)(text[length] ? without_partial_character(text, length) : length);
}

void clg_vformat(char *text, size_t capacity, const char *format, va_list arguments)
{
    int wanted = vsnprintf(text, capacity, format, arguments);
    if (wanted > 0 && (size_t)wanted >= capacity)
        text[without_partial_character(text, capacity - 1)] = '\0';
}

void clg_make_utf8(char *text)
{
    while (*text) {
        size_t length = character_length(*text), found = 1;
        while (found < length && is_continuation(text[found]))
            found++;
        if (found == length)
            text += length;
        else
            *text++ = '?';
    }
}

void clg_append(char *text, size_t capacity, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    clg_vformat(text + used, capacity - used, format, arguments);
    va_end(arguments);
}

void clg_printable_line(char *line, size_t capacity, const char *text)
{
    snprintf(line, capacity, "%.*s", (int)strcspn(text, "\r\n"), text);
    for (; *line; line++)
        if (*line < ' ' || *line > '~')
            *line = '?';
}

int clg_gather(const char *bytes, size_t size, void *growing_text)
{
    struct growing_text *text = growing_text;
    if (text->size + size >= text->capacity) {
        size_t capacity = 2 * (text->size + size) + 1;
        char *grown = realloc(text->bytes, capacity);
        if (!grown)
            return -1;
        *text = (struct growing_text){grown, text->size, capacity};
    }
    memcpy(text->bytes + text->size, bytes, size);
    text->bytes[text->size += size] = '\0';
    return 0;
}

int clg_gather_string(struct growing_text *text, const char *string)
{
    return clg_gather(string, strlen(string), text);
}
