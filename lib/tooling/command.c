#include "tooling/command.h"

#include "base/console.h"
#include "base/text.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPTIONS = 24 };

static const char *program = "clgemm";

void complain(const char *format, ...)
{
    char line[2 * CLG_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    clg_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "%.*s: %s\n", (int)strcspn(program, "."), program, line);
}

void succeed_or_exit(clgemm_status status)
{
    if (!status)
        return;
    complain("%s", clgemm_error_message());
    exit(status == CLGEMM_INVALID ? EXIT_USAGE : EXIT_FAILURE);
}

static void print_help(const char *usage, const struct own_option *options, int count)
{
    printf("Usage: %s\n\nA PROBLEM is one quoted argument, such as\n"
           "  \"matmul m=512 n=512 k=256 trans_b=1\"\n"
           "  \"conv batch=1 input=56x56 in_channels=64 out_channels=64 filter=3x3 padding=1x1\"\n"
           "A FILE has one problem on each line; # starts a comment.\n"
           "A WORKLOAD is one of these, which are built in:\n ",
           usage);
    int column = 1;
    for (const struct embedded_file *file = named_workloads; file->name; file++) {
        if (column + strlen(file->name) > 82)
            column = printf("\n ") - 1;
        column += printf(" %.*s", (int)strcspn(file->name, "."), file->name);
    }
    puts("\n");
    for (const struct own_option *option = options; option < options + count; option++) {
        int width = printf("  --%s %s", option->name, option->argument ? option->argument : "");
        printf("%*s%s\n", 22 - width, "", option->help);
    }
}

void command_parse(struct command *command, int argc, char **argv, const char *usage,
                   const struct own_option *options)
{
    *command = (struct command){0};
    clg_console_begin(&argc, &argv);
    program = argv[0] + clg_name_offset(argv[0]);
    const char *type = "f32", *help = NULL, *version = NULL;
    struct own_option all[MOST_OPTIONS] = {
        {"device", "D", "an index from clgemm-info, cpu, gpu or part of a name", &command->device},
        {"type", "T", "such as bf16 or i8, for problems that name none (default f32)", &type},
    };
    int count = 2;
    while (options->name)
        all[count++] = *options++;
    all[count++] = (struct own_option){"help", NULL, "print this", &help};
    all[count++] = (struct own_option){"version", NULL, "print the version", &version};
    struct option known[MOST_OPTIONS + 1] = {{0}};
    for (int i = 0; i < count; i++)
        known[i] = (struct option){all[i].name, all[i].argument ? required_argument : no_argument,
                                   NULL, 0};
    for (int found, index; (found = getopt_long(argc, argv, "h", known, &index)) != -1;) {
        if (found == '?')
            succeed_or_exit(clg_fail(CLGEMM_INVALID, "see --help"));
        *(found == 'h' ? &help : all[index].value) = optarg ? optarg : "";
    }
    if (help)
        print_help(usage, all, count);
    else if (version)
        puts(PACKAGE_STRING);
    if (help || version)
        exit(EXIT_SUCCESS);

    succeed_or_exit(clg_type_parse(&command->type, type));
    command->arguments = argv + optind;
    command->argument_count = argc - optind;
}

void command_read_workload(struct command *command)
{
    for (int i = 0; i < command->argument_count; i++)
        succeed_or_exit(workload_add(&command->workload, command->arguments[i], command->type));
}

clgemm_status command_connect(struct command *command)
{
    cl_device_id device;
    cl_int error;
    CLG_TRY(clgemm_device_find(&device, command->device));
    CLG_TRY(clgemm_context_create(&command->context, NULL, device));
    command->queue =
        clCreateCommandQueue(clgemm_context_cl_context(command->context), device, 0, &error);
    return clg_check(error, "clCreateCommandQueue");
}

void command_open(struct command *command)
{
    succeed_or_exit(command_connect(command));
    succeed_or_exit(clgemm_context_database_status(command->context));
}

void command_close(struct command *command)
{
    if (command->queue)
        clReleaseCommandQueue(command->queue);
    clgemm_context_destroy(command->context);
    workload_free(&command->workload);
    flush_or_exit();
}

void flush_or_exit(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        succeed_or_exit(
            clg_fail(CLGEMM_FILE_ERROR, "cannot write the output: %s", strerror(errno)));
}
