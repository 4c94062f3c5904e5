#include "builders.h"

#include "tooling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICE_BYTES_PER_BUILDER = 512 << 20, CORES_FOR_TIMING = 2, MICROSECONDS_TO_STOP = 200 };
#define FIRST_GUESS_SECONDS 1.0
#define CACHE_HIT_SECONDS 0.5

static uint64_t name_of(const struct variant *variant)
{
    uint64_t name = hash_bytes(HASH_START, variant->options, strlen(variant->options));
    return hash_bytes(name, variant->sources, variant->source_count * sizeof(char *)) | 1;
}

uint64_t main_variant_name(const struct query *query, const struct choice *choice)
{
    struct schedule schedule;
    if (clg_describe(&schedule, query, choice))
        return 0;
    uint64_t name = schedule.count ? name_of(&clg_main_launch(&schedule)->variant) : 0;
    free(schedule.launches);
    return name;
}

void builders_start(struct builders *builders, const struct device *device, double timeout)
{
    int64_t count = clg_core_count() - (device->is_cpu ? 0 : CORES_FOR_TIMING);
    count = min64(count, device->max_buffer_bytes / DEVICE_BYTES_PER_BUILDER); /* for its context */
    builders->device = device;
    builders->timeout = timeout;
    builders->seconds = FIRST_GUESS_SECONDS;
    builders->count = (int)max64(2, min64(count, MOST_BUILDERS)); /* one may hang */
}

static void forget_variants(struct builders *builders)
{
    for (int i = 0; i < MOST_VARIANTS; i++)
        free(builders->variants[i].failure);
    memset(builders->variants, 0, sizeof builders->variants);
    builders->variant_count = 0;
}

void builders_stop(struct builders *builders)
{
    for (int i = 0; i < builders->count; i++) {
        process_dismiss(&builders->all[i].process);
        builders->all[i] = (struct builder){0};
    }
    forget_variants(builders);
}

int builders_idle(const struct builders *builders)
{
    int idle = 0;
    for (int i = 0; i < builders->count; i++)
        idle += !builders->all[i].task;
    return idle;
}

/* Its name is 0 if it has not been ordered. */
static struct variant_state *state_of(struct builders *builders, uint64_t name)
{
    size_t place = (name >> 1) % MOST_VARIANTS;
    while (builders->variants[place].name && builders->variants[place].name != name)
        place = (place + 1) % MOST_VARIANTS;
    return &builders->variants[place];
}

enum readiness builders_readiness(struct builders *builders, const struct query *query,
                                  const struct choice *choice)
{
    struct schedule schedule;
    if (clg_describe(&schedule, query, choice))
        return FAILED;
    enum readiness least = READY;
    for (int i = 0; i < schedule.count; i++) {
        const struct variant_state *state =
            state_of(builders, name_of(&schedule.launches[i].variant));
        enum readiness readiness = state->name ? state->readiness : NOT_ORDERED;
        if (readiness == FAILED)
            clg_set_message("%s", state->failure ? state->failure : "it did not build");
        least = readiness < least ? readiness : least;
    }
    free(schedule.launches);
    return least;
}

void builders_order(struct builders *builders, const struct query *query,
                    const struct choice *choice)
{
    struct schedule schedule;
    if (clg_describe(&schedule, query, choice))
        return;
    if (builders->variant_count > MOST_VARIANTS / 2)
        builders_stop(builders);
    struct builder *builder = builders->all, *end = builder + builders->count;
    for (int i = 0; i < schedule.count; i++) {
        uint64_t name = name_of(&schedule.launches[i].variant);
        struct variant_state *state = state_of(builders, name);
        while (builder < end && builder->task)
            builder++;
        if (state->name || builder == end)
            continue;
        bool connects = !builder->process.child.id && !builders->device->is_cpu;
        if (connects)
            process_send(&builder->process, &(struct request){.kind = DESCRIBE});
        struct request request = {.kind = COMPILE, .launch = schedule.launches[i]};
        process_send(&builder->process, &request);
        process_pause(&builder->process, builders->device->is_cpu);
        *state = (struct variant_state){name, ON_ITS_WAY, NULL};
        *builder = (struct builder){builder->process, state, 0, connects};
        builders->variant_count++;
    }
    free(schedule.launches);
}

void builders_pause(struct builders *builders, bool paused)
{
    if (builders->device->is_cpu || builders_idle(builders) == builders->count)
        return;
    for (int i = 0; i < builders->count; i++)
        if (builders->all[i].task)
            process_pause(&builders->all[i].process, paused);
    if (paused)
        clg_sleep(MICROSECONDS_TO_STOP * 1e-6);
}

static void finish(struct builders *builders, struct builder *builder, clgemm_status status)
{
    builder->task->readiness = status ? FAILED : READY;
    builder->task->failure = status ? strdup(clgemm_error_message()) : NULL;
    builder->task = NULL;
    if (!status && builder->seconds > CACHE_HIT_SECONDS)
        builders->seconds = (builders->seconds + builder->seconds) / 2;
}

static void receive_reply(struct builders *builders, struct builder *builder)
{
    struct reply reply;
    clgemm_status status = process_receive(&builder->process, &reply);
    if (!builder->is_connecting || status == CLGEMM_DRIVER_ERROR)
        finish(builders, builder, status);
    builder->is_connecting = false;
}

void builders_work(struct builders *builders, double seconds)
{
    struct builder *busy[MOST_BUILDERS];
    struct process *processes[MOST_BUILDERS];
    int count = 0;
    for (struct builder *each = builders->all; each < builders->all + builders->count; each++)
        if (each->task) {
            seconds = fmin(seconds, builders->timeout - each->seconds);
            busy[count] = each;
            processes[count++] = &each->process;
            process_pause(&each->process, false);
        }
    double start = seconds_now();
    if (count)
        process_await(processes, count, seconds);
    double elapsed = seconds_now() - start;
    for (int i = 0; i < count; i++) {
        busy[i]->seconds += elapsed;
        if (process_await(&processes[i], 1, 0) == 0) {
            receive_reply(builders, busy[i]);
        } else if (busy[i]->seconds >= builders->timeout) {
            process_kill(processes[i]);
            finish(builders, busy[i],
                   clg_fail(CLGEMM_DRIVER_ERROR, "the compiler hung for %.3g seconds",
                            builders->timeout));
        } else {
            process_pause(processes[i], builders->device->is_cpu);
        }
    }
}

void builders_await_contexts(struct builders *builders, double end)
{
    for (struct builder *each = builders->all; each < builders->all + builders->count; each++)
        while (each->task && each->is_connecting && seconds_now() < end && !interruption())
            builders_work(builders, end - seconds_now());
}
