/* Combines the slices of the keys in a launch of its own. A work-item has four columns of a row. */

KERNEL
{
    const struct call call = THIS_CALL;
    const uint number = get_global_id(0) / FOURS_IN_A_ROW;
    if (number >= (uint)arguments.batch * arguments.matrices_in_batch.value * arguments.rows)
        return;
    struct work work;
    enter_matrix(&work, &call, number / arguments.rows);
    combine_four(&call, &work, number % arguments.rows, get_global_id(0) % FOURS_IN_A_ROW * 4);
}
