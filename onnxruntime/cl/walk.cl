/* Deals a walk's items out, and finds their elements. The host defines BUFFERS as the parameters
 * buffer0, buffer1 and so on. */

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void run

#if ON_CPU
/* A few work-groups of one work-item, each with a range of items. */
#define FIRST_ITEM(group) (uint)((ulong)walk.items * (group) / get_num_groups(0))
#define FOR_EACH_ITEM(item)                                                                        \
    for (uint item = FIRST_ITEM(get_group_id(0)), end = FIRST_ITEM(get_group_id(0) + 1);           \
         item < end; item++)
#define TEAM 1
#define MEMBER 0
#else
#define FOR_EACH_ITEM(item)                                                                        \
    const uint item = (uint)get_group_id(0) * (GROUP / TEAM) + (uint)get_local_id(0) / TEAM;
#define TEAM (WITH_TEAMS ? walk.team : 1)
#define MEMBER ((int)get_local_id(0) & (TEAM - 1))
#endif

struct place {
    int row[OPERANDS]; /* where it starts in each operand */
    int coordinates[MAX_RANK];
    int first, end; /* columns; the spare items of the last work-group have none */
};

INLINE struct place place_of(const struct walk *walk, uint item)
{
    struct place place = {.first = 0};
    bool is_spare = item >= walk->items;
    item = is_spare ? 0 : item;
    uint row = item / walk->pieces;
    place.first = (item - row * walk->pieces) * walk->piece;
    place.end = is_spare ? 0 : place.first + min(walk->piece, walk->size[0] - place.first);
#pragma unroll
    for (int axis = 1; axis < MAX_RANK; axis++)
        if (row) {
            uint next = axis == walk->rank - 1 ? 0 : row / walk->size[axis];
            place.coordinates[axis] = row - next * walk->size[axis];
            row = next;
#pragma unroll
            for (int i = 0; i < OPERANDS; i++)
                place.row[i] += place.coordinates[axis] * walk->operands[i].stride[axis];
        }
    return place;
}

/* The following macros are for a kernel that has a `walk` and a `place`. */
#define FOR_EACH_VECTOR(column)                                                                    \
    for (int column = place.first + MEMBER * WIDTH; column < place.end; column += TEAM * WIDTH)

#define STRIDE(i) walk.operands[i].stride[0]
#define ROW(i) ((__global STORED(TYPE_##i) *)buffer##i + walk.operands[i].offset + place.row[i])
#define LOAD(i, from, stride, count)                                                               \
    JOIN(widen_, TYPE_##i)(JOIN(read_, STORED(TYPE_##i))(from, stride, count))
#define READ(i, column) LOAD(i, ROW(i) + (column)*STRIDE(i), STRIDE(i), place.end - (column))
#define WRITE(column, x)                                                                           \
    JOIN(write_, STORED(TYPE_0))                                                                   \
    (ROW(0) + (column)*STRIDE(0), STRIDE(0), place.end - (column), JOIN(narrow_, TYPE_0)(x))

#define REPORT_FAULT() (*(__global int *)buffer0 = walk.step + 1)
