/* What a command needs of the operating system; os/ has the code. It is not in libclgemm. */
#ifndef CLG_CONSOLE_H
#define CLG_CONSOLE_H

/* Makes the arguments and the output UTF-8, and lets a write past the limit on a file's size fail,
 * so that it is cleaned up. */
void clg_console_begin(int *argc, char ***argv);

/* Of the terminal that shows standard error, or 0 if none does. */
int clg_terminal_columns(void);

/* From now on, Ctrl-C and a request to terminate are only noted. */
void clg_note_interruptions(void);

/* The number of the signal that was noted, or 0. */
int clg_interruption(void);

#endif
