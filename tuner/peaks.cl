/* A device's limits: chains of multiply-adds in registers, and a plain read of memory. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

__kernel void clgemm(__global VECTOR *data, uint steps)
{
    VECTOR sums[CHAINS], factor = data[0];
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        sums[i] = i + get_global_id(0);
    /* A core of a CPU reads one stretch for each chain, and neighbours on a GPU read together. */
    size_t pitch = get_local_size(0), place = get_group_id(0) * pitch * steps * CHAINS;
    for (uint step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            sums[i] = READS ? sums[i] + data[place + (i * steps + step) * pitch + get_local_id(0)]
                            : fma(sums[i], factor, factor);
#pragma unroll
    for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    if (sums[0].x == -1) /* never, which the compiler cannot know */
        data[0] = sums[0];
}
