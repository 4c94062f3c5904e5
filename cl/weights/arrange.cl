/* Copies weights into their prepared layout. Each work-item writes one piece of PIECE
 * adjacent ELEMENTs: a panel's lines at one k, or else a stretch of one line. It runs once, so
 * nothing but the size of an element is worth a program of its own. */

#define PIECE PANEL_LINES(sizeof(ELEMENT))

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct arrange_arguments arguments)
{
    const struct arrange_arguments own = arguments; /* Rusticl crashes on a variable index there */
    long rest = get_global_id(0);
    if (rest >= own.pieces)
        return;
    long in_matrix = rest % (own.across * own.along), matrix = rest / (own.across * own.along);
    /* Neighbours read what is closest. */
    bool lines_first = own.from.ld < own.from.inc;
    long outer = lines_first ? in_matrix % own.across : in_matrix / own.along;
    long inner = lines_first ? in_matrix / own.across : in_matrix % own.along;
    long line = own.in_panels ? outer * PIECE : outer;
    long k = own.in_panels ? inner : inner * PIECE;

    __global const ELEMENT *from = SHIFTED(const ELEMENT, from_buffer, own.from.offset) +
                                   line * own.from.ld + k * own.from.inc;
    __global ELEMENT *to = SHIFTED(ELEMENT, to_buffer, own.to_offset) +
                           (matrix * own.across + outer) * own.to_ld + inner * PIECE;
    for (int axis = 0; axis < 4; matrix /= own.batch_size[axis++])
        from += matrix % own.batch_size[axis] * own.from.batch_stride[axis];
    long step = own.in_panels ? own.from.ld : own.from.inc;
    long stored = own.in_panels && k < own.depth ? own.lines - line : own.depth - k;
    for (long i = 0; i < min((long)PIECE, own.to_ld - inner * PIECE); i++)
        to[i] = i < stored ? from[i * step] : (ELEMENT)0;
}
