#include "solvers/variant.h"

#include "base/files.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

static bool has_source(const struct variant *variant, const char *text)
{
    for (cl_uint i = 0; i < variant->source_count; i++)
        if (variant->sources[i] == text)
            return true;
    return false;
}

void clg_variant_add_source(struct variant *variant, const char *name)
{
    for (const struct embedded_file *file = clg_kernel_sources; file->name; file++)
        if (strcmp(file->name, name) == 0 && !has_source(variant, (const char *)file->text))
            variant->sources[variant->source_count++] = (const char *)file->text;
}

void clg_variant_define(struct variant *variant, const char *name, const char *value)
{
    char *added = strchr(variant->options, '\0');
    clg_append(variant->options, CLG_MAX_OPTIONS, " -D%s=%s", name, value);
    for (; *added && *added != '='; added++)
        *added = ascii_upper(*added);
}

/* The #line makes the compiler's messages name the user's text. */
void clg_variant_add_expression(struct variant *variant, const char *head, const char *name,
                                const char *text)
{
    clg_append(variant->expressions, sizeof variant->expressions,
               "%s { return (\n#line 1 \"%s\"\n%s); }\n", head, text ? name : "",
               text ? text : "x");
}

const char *clg_complaint_about(const char *name, const char *text, const char *log)
{
    char mark[CLGEMM_MAX_EXPRESSION + 8];
    int length = snprintf(mark, sizeof mark, "%s:1:", name);
    const char *found = strstr(log, mark);
    if (found)
        return found + length;
    /* NVIDIA's compiler ignores #line, but quotes the line below "<kernel>:LINE:COLUMN: ...". */
    snprintf(mark, sizeof mark, "\n%s); }", text);
    const char *quote = strstr(log, mark), *place = NULL;
    for (found = log; quote && (found = strstr(found, "<kernel>:")) && found < quote; found++)
        place = strchr(found + strlen("<kernel>:"), ':');
    return place ? place + 1 : NULL;
}

bool clg_variant_equal(const struct variant *a, const struct variant *b)
{
    return a->source_count == b->source_count &&
           memcmp(a->sources, b->sources, a->source_count * sizeof(char *)) == 0 &&
           strcmp(a->options, b->options) == 0 && strcmp(a->expressions, b->expressions) == 0;
}

uint64_t clg_variant_key(const struct variant *variant, const struct device *device)
{
    uint64_t key = hash_bytes(device->compiler_hash, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    for (cl_uint i = 0; i < variant->source_count; i++)
        key = hash_bytes(key, variant->sources[i], strlen(variant->sources[i]));
    key = hash_bytes(key, variant->expressions, strlen(variant->expressions));
    return hash_bytes(key, variant->options, strlen(variant->options));
}
