/* Finds the BLAS that a call would have reached without this library. Plug-ins such as NumPy load a
 * BLAS for themselves, and two may differ in the width of their integers. */
#include "call.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static void *find_routine(char letter, int routine, bool by_cblas, const struct library *caller)
{
    char symbol[16];
    snprintf(symbol, sizeof symbol, by_cblas ? "cblas_%c%s" : "%c%s_", letter,
             routines[routine].name);
    return find_for(caller, symbol);
}

/* The host of one function for one calling library. The lists only grow, so they need no lock. */
struct binding {
    struct binding *next;
    uintptr_t start, end;
    bool by_cblas;
    struct host host;
};

static struct binding *_Atomic bindings[CLGEMM_TRSM + 1];

/* Apart, so that its large frame is not on the path of every small call. */
__attribute__((noinline)) static struct host *bind(char letter, int routine, bool by_cblas,
                                                   const void *caller)
{
    static struct host none;
    const struct library library = library_at((uintptr_t)caller);
    void *cblas = by_cblas ? find_routine(letter, routine, true, &library) : NULL;
    void *function = cblas ? cblas : find_routine(letter, routine, false, &library);
    struct binding *binding = function ? malloc(sizeof *binding) : NULL;
    if (!binding)
        return &none;
    struct host *gemm = routine == GEMM ? &binding->host : host_of(letter, GEMM, by_cblas, caller);
    *binding = (struct binding){.next = bindings[routine],
                                .start = library.start,
                                .end = library.end,
                                .by_cblas = by_cblas,
                                .host = {function, letter, cblas != NULL, gemm, UNASKED}};
    while (!atomic_compare_exchange_weak(&bindings[routine], &binding->next, binding))
        continue;
    return &binding->host;
}

struct host *host_of(char letter, int routine, bool by_cblas, const void *caller)
{
    const uintptr_t at = (uintptr_t)caller;
    for (struct binding *binding = bindings[routine]; binding; binding = binding->next)
        if (binding->host.letter == letter && binding->by_cblas == by_cblas &&
            at >= binding->start && at < binding->end)
            return &binding->host;
    return bind(letter, routine, by_cblas, caller);
}
