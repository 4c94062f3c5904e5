/* PyTorch, through pytorch.py in a second process that answers one line with one line. */
#include "peers/peer.h"
#include "tooling.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const struct embedded_file peer_scripts[];

static FILE *requests, *answers;
static char torch_version[64];

static clgemm_status start_python(const char *device)
{
    int to_python[2], from_python[2];
    signal(SIGPIPE, SIG_IGN);
    pid_t child = pipe(to_python) || pipe(from_python) ? -1 : fork();
    if (child < 0)
        return clg_fail(CLGEMM_DRIVER_ERROR, "cannot start a process");
    if (child == 0) {
        dup2(to_python[0], STDIN_FILENO);
        dup2(from_python[1], STDOUT_FILENO);
        close(to_python[1]);
        execlp("python3", "python3", "-uc", (const char *)peer_scripts->text, device, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(to_python[0]);
    close(from_python[1]);
    requests = fdopen(to_python[1], "w");
    answers = fdopen(from_python[0], "r");
    if (!requests || !answers)
        return clg_out_of_memory();
    if (fgets(torch_version, sizeof torch_version, answers))
        torch_version[strcspn(torch_version, "\n")] = '\0';
    return CLGEMM_SUCCESS;
}

/* An answer is a number, or the reason why there is none. */
static clgemm_status ask(double *number, const char *verb, int count, const char *problem)
{
    char answer[CLGEMM_MAX_TEXT], *end;
    if (fprintf(requests, "%s %d %s\n", verb, count, problem) < 0 || fflush(requests) ||
        !fgets(answer, sizeof answer, answers))
        return clg_fail(CLGEMM_DRIVER_ERROR, "python3 has ended; it needs PyTorch for this device");
    answer[strcspn(answer, "\n")] = '\0';
    *number = strtod(answer, &end);
    return *end ? clg_fail(CLGEMM_UNSUPPORTED, "%s", answer) : CLGEMM_SUCCESS;
}

static clgemm_status start(void **state, const struct trial *trial)
{
    char text[CLGEMM_MAX_TEXT];
    double unused;
    *state = NULL;
    if (!requests)
        CLG_TRY(start_python(trial->context->device.is_cpu ? "cpu" : "cuda"));
    clg_problem_print(&trial->problem, text);
    return ask(&unused, "start", trial->sets, text);
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    (void)state;
    return ask(microseconds, "time", count, "");
}

/* The next start frees the tensors. */
static void stop(void *state)
{
    (void)state;
}

static const char *version(void)
{
    return torch_version;
}

const struct peer pytorch_peer = {"pytorch", start, time_burst, stop, version};
