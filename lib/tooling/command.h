/* The command line that the tools share: [--device D] [--type T] [own options] (PROBLEM | FILE)...
 */
#ifndef CLG_COMMAND_H
#define CLG_COMMAND_H

#include "tooling/workload.h"

enum { EXIT_USAGE = 2 };

/* Sets `*value` to its argument, or to "" if it takes none. A NULL name ends the list. */
struct own_option {
    const char *name, *argument, *help;
    const char **value;
};

struct command {
    const char *device;
    clgemm_type type;
    char *const *arguments; /* after the options */
    int argument_count;
    struct workload workload;
    clgemm_context *context;
    cl_command_queue queue;
};

/* Reads the options. Exits after --help and on any mistake. */
void command_parse(struct command *command, int argc, char **argv, const char *usage,
                   const struct own_option *options);

/* Reads the problems that the arguments name. Exits on any mistake. */
void command_read_workload(struct command *command);

/* Opens the device. */
clgemm_status command_connect(struct command *command);

/* The same, but it exits on failure, and if the user's database cannot be read. */
void command_open(struct command *command);

void command_close(struct command *command);

/* A full disk must not pass for success. */
void flush_or_exit(void);

/* Prints a line on standard error, after the program's name. */
void complain(const char *format, ...) CLG_PRINTF(1);

/* Unless `status` is success, prints the library's message and exits. */
void succeed_or_exit(clgemm_status status);

#endif
