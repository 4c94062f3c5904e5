/* Running sums, which models take of positions and masks. A work-item has a whole row. */

KERNEL(BUFFERS, const struct walk walk)
{
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        VECTOR(TYPE_0) total = 0;
        for (int column = 0; column < place.end; column++) {
            total += LOAD(1, ROW(1) + column * STRIDE(1), 0, 1);
            ROW(0)[column * STRIDE(0)] = JOIN(narrow_, TYPE_0)(total).s0;
        }
    }
}
