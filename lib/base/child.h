/* A second process of this program, and a channel to it; os/ has the code. It is not in libclgemm.
 * A child has the program's constants at the same addresses. It ends with its parent, is spared
 * Ctrl-C, and prints on standard error only. */
#ifndef CLG_CHILD_H
#define CLG_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CLG_MOST_AWAITED = 64 };
enum { CLG_CHANNEL_BYTES = 128 << 10 }; /* that can be sent before any is received */

/* Descriptors, or the system's handles. */
struct channel {
    intptr_t in, out;
};

struct child_process {
    intptr_t id;    /* 0 if there is none */
    intptr_t group; /* it and whatever it starts */
    bool is_paused;
    struct channel channel;
};

typedef void child_main(const struct channel *parent, const char *argument);

/* Runs `serve` in a new process. Fails with errno. The argument may be NULL. */
bool clg_child_start(struct child_process *child, child_main *serve, const char *argument);

/* Where there is no fork(), a child starts at main(), which must call this first. It returns only
 * in a process that is no child. */
void clg_child_enter(child_main *serve);

/* Both move the whole message, and fail if the other side has ended. */
bool clg_channel_send(const struct channel *channel, const void *bytes, size_t size);
bool clg_channel_receive(const struct channel *channel, void *bytes, size_t size);

/* The index of a child that has sent something or ended, or -1. It may return early. */
int clg_children_await(const struct child_process *const *children, int count, double seconds);

/* Pausing twice is the same as pausing once. */
void clg_child_pause(struct child_process *child, bool paused);

struct child_ending {
    bool is_fault; /* a bad address, instruction or division */
    char cause[64];
};

/* Kills it, with whatever it started. With `ending`, waits up to a second to learn how it ended. */
void clg_child_end(struct child_process *child, struct child_ending *ending);

#endif
