/* Lines of the form "word key=value key=value # comment": problems and kernel choices. */
#ifndef CLG_TEXT_H
#define CLG_TEXT_H

#include "base/error.h"
#include "base/system.h"

#include <stdarg.h>
#include <stdbool.h>

enum { CLG_MAX_PAIRS = 64 };

struct line {
    const char *word; /* empty for a blank line */
    int count;
    struct {
        const char *key, *value;
    } pairs[CLG_MAX_PAIRS];
    char storage[CLGEMM_MAX_TEXT + 1];
};

/* Splits `text`, in lower case except for values in quotes. Spaces around '=' are allowed; a key
 * given twice is refused. */
clgemm_status clg_line_split(struct line *line, const char *text);

/* Reads a whole number without a sign, and moves `*text` past it. */
bool clg_read_number(const char **text, int64_t *number);

/* The bytes of as many whole UTF-8 characters as fit in `most`, for "%.*s". */
int clg_prefix_length(const char *text, int most);

/* As vsnprintf(), but what does not fit is cut between characters. */
void clg_vformat(char *text, size_t capacity, const char *format, va_list arguments)
    __attribute__((format(CLG_PRINTF_STYLE, 3, 0)));

/* Puts '?' for each byte that belongs to no UTF-8 character. */
void clg_make_utf8(char *text);

/* Appends to the string in `text`, as many whole characters as fit. */
void clg_append(char *text, size_t capacity, const char *format, ...) CLG_PRINTF(3);

/* The first line of a driver's text, in ASCII that is safe in JSON and on terminals. */
void clg_printable_line(char *line, size_t capacity, const char *text);

/* It starts as zeros, and the caller frees `bytes`. */
struct growing_text {
    char *bytes;
    size_t size, capacity;
};

/* These append, and return -1 if memory runs out. The first suits json_dump_callback(). */
int clg_gather(const char *bytes, size_t size, void *growing_text);
int clg_gather_string(struct growing_text *text, const char *string);

/* <ctype.h> follows the program's locale, in which 'I' and 'i' need not be a pair. */
static inline char ascii_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static inline char ascii_upper(char letter)
{
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

#endif
