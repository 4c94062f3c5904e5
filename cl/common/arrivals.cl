/* Counters at which the work-groups of a launch meet. What one stored before it arrives is seen by
 * whoever sees the arrival. */

#ifdef __NVPTX__
INLINE int arrive_at(volatile __global int *counter)
{
    int before;
    __asm__ volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], 1;"
                     : "=r"(before)
                     : "l"(counter)
                     : "memory");
    return before + 1;
}

INLINE int look_at(volatile __global int *counter)
{
    int seen;
    __asm__ volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    return seen;
}
#else
#if defined(__aarch64__) /* PoCL's mem_fence() is empty, and x86 needs none */
#define fence_cores() __sync_synchronize()
#else
#define fence_cores() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

INLINE int arrive_at(volatile __global int *counter)
{
    fence_cores();
    int before = atomic_add(counter, 1);
    fence_cores();
    return before + 1;
}

INLINE int look_at(volatile __global int *counter)
{
    int seen = *counter;
    fence_cores();
    return seen;
}
#endif
