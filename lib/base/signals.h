/* Drivers that compile with LLVM put their own handlers on the process's signals, which then end or
 * ignore what the program meant to catch. A call that may start or run such a compiler goes between
 * these two. */
#ifndef CLG_SIGNALS_H
#define CLG_SIGNALS_H

#include <signal.h>

struct signal_handlers {
    struct sigaction actions[NSIG];
    stack_t stack;
};

void clg_signals_save(struct signal_handlers *saved);

/* Takes back what a driver took. What another thread of the program set meanwhile stays. */
void clg_signals_restore(const struct signal_handlers *saved);

#endif
