/* A digest is a struct header, a struct record for each entry, and then their problems. */
#include "tuning/digest.h"

#include "base/binary_cache.h"
#include "solvers/costs.h"

#include <stdlib.h>

struct header {
    uint64_t fingerprint, count, outdated, unusable, has_costs;
    float costs[CLG_COST_TABLES][CLG_MAX_COSTS];
};

struct record {
    double microseconds, seconds;
    struct entry_key key;
    uint32_t driver_hash;
    uint8_t solver, places[CLG_MAX_PARAMETERS]; /* in the tables */
};

struct digest_name clg_digest_name(const char *path, const char *text, size_t size)
{
    uint64_t key = hash_bytes(HASH_START, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++) {
        key = hash_bytes(key, (*solver)->name, strlen((*solver)->name));
        key = hash_bytes(key, &(*solver)->revision, sizeof(int));
        for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
            key = hash_bytes(key, (*solver)->parameters[i].values,
                             (size_t)(*solver)->parameters[i].count * sizeof(int));
    }
    const struct cost_table *table;
    for (int row = 0; (table = clg_cost_table(row)); row++) {
        key = hash_bytes(key, table->defaults, (size_t)table->count * sizeof(float));
        for (int i = 0; i < table->count; i++)
            key = hash_bytes(key, table->names[i], strlen(table->names[i]));
    }
    return (struct digest_name){hash_bytes(HASH_START, path, strlen(path)),
                                hash_bytes(key, text, size)};
}

/* Whatever the record holds, the choice has only values of the tables. */
static bool unpack(struct entry *entry, const struct record *record)
{
    for (int i = 0; i <= record->solver; i++)
        if (!clg_solvers[i])
            return false;
    *entry = (struct entry){NULL,
                            {.solver = clg_solvers[record->solver]},
                            record->microseconds,
                            record->seconds,
                            record->driver_hash};
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &entry->choice.solver->parameters[i];
        if (parameter->name)
            entry->choice.values[i] = parameter->values[record->places[i] % parameter->count];
    }
    return record->key.traits.layout < LAYOUTS;
}

static bool unpack_all(struct database *database, const char *bytes, size_t size,
                       uint64_t fingerprint)
{
    const struct header *header = (const struct header *)bytes;
    if (size < sizeof *header || header->fingerprint != fingerprint ||
        header->count > (size - sizeof *header) / sizeof(struct record) ||
        clg_database_reserve(database, header->count))
        return false;
    const struct record *records = (const struct record *)(header + 1);
    const char *text = (const char *)(records + header->count), *end = bytes + size;
    for (size_t i = 0; i < header->count; i++) {
        struct entry *entry = &database->entries[i];
        if (!memchr(text, '\0', (size_t)(end - text)) || !unpack(entry, &records[i]) ||
            !(entry->problem = strdup(text)))
            return false;
        text += strlen(text) + 1;
        database->keys[database->count++] = records[i].key;
    }
    database->outdated = header->outdated;
    database->unusable = header->unusable;
    database->costs.exist = header->has_costs;
    memcpy(database->costs.values, header->costs, sizeof header->costs);
    return true;
}

bool clg_digest_read(struct database *database, struct digest_name name)
{
    char *bytes;
    size_t size;
    if (!clg_cache_read(name.cache_key, &bytes, &size))
        return false;
    bool is_whole = unpack_all(database, bytes, size, name.fingerprint);
    free(bytes);
    if (!is_whole)
        clg_database_free(database);
    return is_whole;
}

static void pack(struct record *record, const struct entry *entry, const struct entry_key *key)
{
    record->microseconds = entry->microseconds;
    record->seconds = entry->seconds;
    record->key = *key;
    record->driver_hash = entry->driver_hash;
    while (clg_solvers[record->solver] != entry->choice.solver)
        record->solver++;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &entry->choice.solver->parameters[i];
        while (parameter->name && parameter->values[record->places[i]] != entry->choice.values[i])
            record->places[i]++;
    }
}

void clg_digest_write(const struct database *database, struct digest_name name)
{
    size_t size = sizeof(struct header) + database->count * sizeof(struct record);
    for (size_t i = 0; i < database->count; i++)
        size += strlen(database->entries[i].problem) + 1;
    struct header *header = calloc(1, size);
    if (!header)
        return;
    *header = (struct header){name.fingerprint,   database->count,       database->outdated,
                              database->unusable, database->costs.exist, {{0}}};
    memcpy(header->costs, database->costs.values, sizeof header->costs);
    struct record *records = (struct record *)(header + 1);
    char *text = (char *)(records + database->count);
    for (size_t i = 0; i < database->count; i++) {
        pack(&records[i], &database->entries[i], &database->keys[i]);
        size_t bytes = strlen(database->entries[i].problem) + 1;
        text = (char *)memcpy(text, database->entries[i].problem, bytes) + bytes;
    }
    clg_cache_write(name.cache_key, (const char *)header, size);
    free(header);
}
