#include "builds.h"

#include "plan/binary_cache.h"
#include "plan/program.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BUILDERS = 16, DEVICE_BYTES_PER_BUILDER = 512 << 20 };

static int builders[MOST_BUILDERS], builder_count; /* a socket to each */

static struct order {
    uint64_t key;
    int builder;
} orders[MOST_BUILDERS + CLG_MAX_STEPS];
static int order_count;

/* A variant's pointers are to constants, which a forked process has at the same addresses. */
static void serve(struct command command, int tuner)
{
    struct variant variant;
    while (recv(tuner, &variant, sizeof variant, MSG_WAITALL) == sizeof variant) {
        if (!command.context)
            command_open(&command);
        clg_precompile(command.context, &variant);
        send(tuner, "", 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static void close_sockets(void)
{
    while (builder_count)
        close(builders[--builder_count]);
}

void builders_start(const struct command *command)
{
    int ends[2];
    while (builder_count < min64(sysconf(_SC_NPROCESSORS_ONLN), MOST_BUILDERS) &&
           socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) {
        builders[builder_count++] = ends[0];
        if (fork() == 0) {
            close_sockets();
            serve(*command, ends[1]);
        }
        close(ends[1]);
    }
}

void builders_stop(void)
{
    close_sockets();
    while (wait(NULL) > 0)
        continue;
}

static bool is_on_its_way(uint64_t key)
{
    for (int i = 0; i < order_count; i++)
        if (orders[i].key == key)
            return true;
    char *bytes;
    size_t size;
    if (!clg_cache_read(key, &bytes, &size))
        return false;
    free(bytes);
    return true;
}

bool builders_order(const struct device *device, const struct contraction *contraction,
                    const struct choice *choice)
{
    /* Each builder's context takes device memory. PoCL compiles mostly at the first launch. */
    int usable = (int)min64(builder_count, device->max_buffer_bytes / DEVICE_BYTES_PER_BUILDER);
    if (device->is_cpu || order_count >= usable)
        return false;
    struct schedule schedule;
    if (clg_schedule(&schedule, device, contraction, choice))
        return true;
    for (int i = 0; i < schedule.count; i++) {
        struct variant variant = {0};
        clg_variant_of(&variant, &schedule.steps[i]);
        struct order order = {clg_variant_key(&variant, device), builders[order_count % usable]};
        if (is_on_its_way(order.key))
            continue;
        send(order.builder, &variant, sizeof variant, MSG_NOSIGNAL);
        orders[order_count++] = order;
    }
    return order_count < usable;
}

void builders_await(void)
{
    for (char done; order_count;)
        recv(orders[--order_count].builder, &done, 1, 0);
}
