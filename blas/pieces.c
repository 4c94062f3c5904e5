/* Cuts a call into pieces that fit the device's buffers. */
#include "call.h"

enum { SLABS = 8, THINNEST_SLAB = 512 };

static bool fits_in_place(const struct device *device, const struct call *call)
{
    for (int which = A; which < MATRICES; which++)
        if ((which == C || is_read(call, which)) && span_bytes(call, which) > device->most_bytes)
            return false;
    return device->works_in_place;
}

static struct extent piece_extent(const struct device *device, const struct call *call)
{
    struct extent most = {(size_t)call->m, (size_t)call->n, (size_t)call->k};
    size_t room = device->most_bytes / element_bytes(call);
    while (padded(most.m) * padded(most.k) > room) { /* which leaves room for a slab of 4 */
        size_t *larger = most.m > most.k ? &most.m : &most.k;
        *larger = padded(*larger / 2);
    }
    size_t slab = (most.n / SLABS / THINNEST_SLAB + 1) * THINNEST_SLAB;
    most.n = most.n < slab ? most.n : slab;
    while (padded(most.n) * padded(most.m > most.k ? most.m : most.k) > room)
        most.n = padded(most.n / 2);
    return most;
}

/* Only the lines of B on which a square A works are independent. All zeros if that is not enough.
 */
static struct extent routine_extent(const struct device *device, const struct call *call)
{
    struct extent most = {(size_t)call->m, (size_t)call->n, (size_t)call->k};
    size_t room = device->most_bytes / element_bytes(call);
    size_t *lines = call->side == CLGEMM_LEFT ? &most.n : &most.m;
    if (padded(most.k) * padded(has_side(call) ? most.k : most.n) > room)
        return (struct extent){0};
    while (has_side(call) && padded(most.m) * padded(most.n) > room)
        *lines = padded(*lines / 2);
    return padded(most.m) * padded(most.n) > room ? (struct extent){0} : most;
}

/* An empty sum is still one piece, which scales C. */
static size_t count_along(int whole, size_t most)
{
    return whole ? ((size_t)whole - 1) / most + 1 : 1;
}

struct pieces cut_into_pieces(const struct device *device, const struct call *call)
{
    struct pieces pieces = {.call = call, .is_in_place = fits_in_place(device, call)};
    pieces.most = pieces.is_in_place
                      ? (struct extent){(size_t)call->m, (size_t)call->n, (size_t)call->k}
                  : call->routine == GEMM ? piece_extent(device, call)
                                          : routine_extent(device, call);
    if (!pieces.most.m)
        return pieces;
    pieces.counts =
        (struct extent){count_along(call->m, pieces.most.m), count_along(call->n, pieces.most.n),
                        count_along(call->k, pieces.most.k)};
    pieces.count = pieces.counts.m * pieces.counts.n * pieces.counts.k;
    return pieces;
}

static size_t offset_in(const struct call *call, clgemm_transpose transpose, int ld, size_t row,
                        size_t column)
{
    return element_bytes(call) *
           (transpose == CLGEMM_NO_TRANS ? column * (size_t)ld + row : row * (size_t)ld + column);
}

static int cut(int whole, size_t at, size_t most)
{
    return (int)((size_t)whole - at < most ? (size_t)whole - at : most);
}

struct call piece_at(const struct pieces *pieces, size_t index)
{
    static const float single_one[2] = {1, 0};
    static const double double_one[2] = {1, 0};
    const struct call *call = pieces->call;
    const struct extent most = pieces->most, counts = pieces->counts;
    const struct extent at = {.n = index % counts.n * most.n,
                              .m = index / counts.n % counts.m * most.m,
                              .k = index / counts.n / counts.m * most.k};
    struct call piece = *call;
    piece.m = cut(call->m, at.m, most.m);
    piece.n = cut(call->n, at.n, most.n);
    piece.k = cut(call->k, at.k, most.k);
    if (call->routine == GEMM) {
        piece.a += offset_in(call, call->trans_a, call->lda, at.m, at.k);
        piece.b += offset_in(call, call->trans_b, call->ldb, at.k, at.n);
    } else if (has_matrix(call, B)) {
        piece.b += offset_in(call, CLGEMM_NO_TRANS, call->ldb, at.m, at.n);
    }
    piece.c += offset_in(call, CLGEMM_NO_TRANS, call->ldc, at.m, at.n);
    if (at.k)
        piece.beta = is_double(call) ? (const void *)double_one : single_one;
    return piece;
}
