/* Reads a symmetric, Hermitian or triangular input from the one triangle that is stored, and
 * nothing else of it. It is a single matrix of f32 or f64, with lines `ld` and k `inc` apart. */

#if A_STRUCTURED || B_STRUCTURED
#define STRUCTURED_SIDE (A_STRUCTURED ? SIDE_A : SIDE_B)

INLINE bool is_outside(const struct call *call, int line, int k)
{
    return call->sizes->triangles.of.stored == LOWER ? k > line : k < line;
}

/* Of the element, or of its mirror image. */
INLINE __global const input *stored_address(const struct call *call, int line, int k, bool mirrors)
{
    const struct placement *placement = placement_of(call, STRUCTURED_SIDE);
    return (A_STRUCTURED ? call->a : call->b) + (mirrors ? k : line) * placement->ld +
           (mirrors ? line : k) * placement->inc;
}

INLINE accumulator structured_element(const struct call *call, enum side side,
                                      const struct line *line, int k, int is_imaginary)
{
    const int structure = call->sizes->triangles.of.structure, form = SIDED(side, COMPLEX);
    const int row = line->index >> (form == BLOCKS_OF_FOUR), column = k >> (form != REAL);
    const bool mirrors = is_outside(call, row, column);
    if (row == column && structure & (is_imaginary ? UNIT_DIAGONAL | HERMITIAN : UNIT_DIAGONAL))
        return !is_imaginary;
    if (mirrors && !(structure & SYMMETRIC))
        return 0;
    const accumulator value = stored_address(call, row, column, mirrors)[is_imaginary];
    return is_imaginary && structure & (mirrors ? HERMITIAN : CONJUGATED) ? -value : value;
}
#else
#define structured_element(call, side, line, k, is_imaginary) 0
#endif
