/* Hopper's barriers and its copy engine (TMA). */

/* The driver refuses these instructions, so they pass through it in a comment. lib/solvers/sm_90a.c
 * uncovers them. */
#define SM_90A(text) "/*@" text "@*/"

/* A kernel's only local memory, aligned for the widest swizzle. */
#define DECLARE_LOCAL_MEMORY(address, bytes)                                                       \
    PTX("mov.u32 %0, 0;" SM_90A(".shared .align 1024 .b8 memory[%1]; mov.u32 %0, memory;")         \
        : "=r"(address)                                                                            \
        : "n"(bytes))

/* A barrier is 8 bytes of local memory. Its phase flips whenever all arrivals are in. */
INLINE void init_barrier(uint at, uint arrivals)
{
    PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(at), "r"(arrivals) : "memory");
}

#define publish_barriers() PTX("fence.mbarrier_init.release.cluster;" ::: "memory")

INLINE void arrive_as_warp(uint at)
{
    if (lane_id() == 0)
        PTX("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(at) : "memory");
}

/* The phase also waits for copies of so many bytes. */
INLINE void arrive_expecting(uint at, uint bytes)
{
    PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(at), "r"(bytes) : "memory");
}

/* Waits until `phase` is over. The spin is bounded, so that a bug traps and cannot hang the card.
 * `trap` is the same machine instruction as `brkpt`, but keeps the assembler from using the
 * registers that a warpgroup has taken. */
INLINE void await_phase(uint at, uint phase)
{
#pragma unroll 1
    for (uint tries = 0, over;; tries++) {
        PTX("{.reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2;"
            "selp.u32 %0, 1, 0, over;}"
            : "=r"(over)
            : "r"(at), "r"(phase)
            : "memory");
        if (over)
            return;
        if (tries == 1 << 22)
            PTX("brkpt;");
    }
}

typedef __global const uchar *tensor_map;

#define LOAD_BOX(hint, policy)                                                                     \
    PTX(SM_90A("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" hint  \
               " [%0], [%1, {%2, %3, %4, %5, %6}], [%7]" policy ";")::"r"(to),                     \
        "l"(map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(arrival),        \
        "l"(cache_policy(true))                                                                    \
        : "memory")

/* What lies outside the tensor arrives as zeros. Any policy, even the normal one, slows the loads
 * that many compute units share by a quarter. */
INLINE void load_box(uint to, tensor_map map, const int *at, uint arrival, bool passing)
{
    if (passing)
        LOAD_BOX(".L2::cache_hint", ", %8");
    else
        LOAD_BOX("", "");
}

/* What lies outside the tensor is dropped. */
INLINE void store_box(uint from, tensor_map map, const int *at, ulong policy)
{
    PTX(SM_90A("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group.L2::cache_hint"
               " [%1, {%2, %3, %4, %5, %6}], [%0], %7; cp.async.bulk.commit_group;")::"r"(from),
        "l"(map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "l"(policy)
        : "memory");
}

/* Until all but the latest `left` stores have been read out of local memory. */
#define await_stores(left) PTX(SM_90A("cp.async.bulk.wait_group.read %0;")::"n"(left) : "memory")

/* Lets the copy engine see what this work-item wrote to local memory. */
#define publish_local_writes() PTX(SM_90A("fence.proxy.async.shared::cta;")::: "memory")

/* Warpgroups can trade registers. */
#define give_registers(left) PTX(SM_90A("setmaxnreg.dec.sync.aligned.u32 " #left ";"))
#define take_registers(total) PTX(SM_90A("setmaxnreg.inc.sync.aligned.u32 " #total ";"))
