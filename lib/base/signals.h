/* Drivers that compile with LLVM put their own handlers on the process's signals, which then end or
 * ignore what the program meant to catch. A call that may start or run such a compiler goes through
 * one of these; os/ has the code. */
#ifndef CLG_SIGNALS_H
#define CLG_SIGNALS_H

/* Takes back what a driver took. What another thread of the program set meanwhile stays. */
void clg_call_keeping_signals(void (*call)(void *argument), void *argument);

/* The same, and a signal that comes meanwhile waits for the program's handler to be back. Threads
 * that the driver starts inherit the mask, so the program's handlers never run on those. */
void clg_call_deferring_signals(void (*call)(void *argument), void *argument);

#endif
