/* What isa/ptx.cl is to NVIDIA's GPUs, in plain OpenCL C. A warp is a sub-group or a wavefront. */

INLINE uint lane_id(void)
{
    return (uint)get_local_id(0) % WARP_SIZE;
}

INLINE uint warp_id(void)
{
    return (uint)get_local_id(0) / WARP_SIZE;
}

/* All warps must reach it. */
#define sync_warp() barrier(CLK_LOCAL_MEM_FENCE)

#define keep_whole(pointer) (void)0
#define keep_as_one(number) (void)0
