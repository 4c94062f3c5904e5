#include "process.h"

#include "tooling.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define TICK_SECONDS 0.2

static const char *selector;
static void (*on_tick)(void);

void processes_begin(const char *device_selector, void (*tick)(void))
{
    selector = device_selector;
    on_tick = tick;
    clg_note_interruptions();
    clg_unset_environment("CLGEMM_RECORD");
}

int interruption(void)
{
    return clg_interruption();
}

void process_send(struct process *process, const struct request *request)
{
    process->has_faulted = false;
    if (process->child.id || clg_child_start(&process->child, worker_serve, selector))
        clg_channel_send(&process->child.channel, request, sizeof *request);
}

int process_await(struct process *const *processes, int count, double seconds)
{
    const struct child_process *children[CLG_MOST_AWAITED];
    for (int i = 0; i < count; i++) {
        children[i] = &processes[i]->child;
        if (!children[i]->id)
            return i;
    }
    double end = seconds_now() + seconds;
    do {
        if (on_tick)
            on_tick();
        double wait = fmax(0, fmin(end - seconds_now(), TICK_SECONDS));
        int ready = clg_children_await(children, count, wait);
        if (ready >= 0)
            return ready;
    } while (!interruption() && seconds_now() < end);
    return -1;
}

void process_dismiss(struct process *process)
{
    if (process->child.id)
        clg_child_end(&process->child, NULL);
}

void process_kill(struct process *process)
{
    if (process->child.id)
        clg_child_end(&process->child, &(struct child_ending){0});
}

clgemm_status process_receive(struct process *process, struct reply *reply)
{
    if (!process->child.id)
        return clg_fail(CLGEMM_DRIVER_ERROR, "cannot start a process: %s", strerror(errno));
    if (!clg_channel_receive(&process->child.channel, reply, sizeof *reply)) {
        struct child_ending ending;
        clg_child_end(&process->child, &ending);
        process->has_faulted = ending.is_fault;
        return clg_fail(CLGEMM_DRIVER_ERROR, "the driver crashed (%s)", ending.cause);
    }
    if (reply->status == CLGEMM_DRIVER_ERROR)
        process_kill(process);
    return reply->status ? clg_fail(reply->status, "%s", reply->message) : CLGEMM_SUCCESS;
}

clgemm_status process_ask(struct process *process, const struct request *request,
                          struct reply *reply, double seconds)
{
    process_send(process, request);
    if (process_await(&process, 1, seconds) == 0)
        return process_receive(process, reply);
    process_kill(process);
    return clg_fail(CLGEMM_DRIVER_ERROR, "the driver hung for %.3g seconds", seconds);
}

void process_pause(struct process *process, bool paused)
{
    if (process->child.id)
        clg_child_pause(&process->child, paused);
}
