/* Tensor maps, built on the device and cached in the persistent buffer.
 *
 * A map follows from the tensor's shape and address alone, and its entry is tagged with both. So
 * it stays right whatever becomes of the buffer, and the host keeps no record of buffers. Launches
 * that share a cache never overlap, and each of a launch's tensors has a table of its own, so work-
 * groups that race on an entry write the same bytes. */

enum { MAP_BYTES = 128, MAP_ENTRY_BYTES = 256 };

#define MAP_TYPE_f16 "6"
#define MAP_TYPE_bf16 "10"
#define MAP_TYPE_f32 "11" /* tf32: the copy engine rounds */
#define MAP_TYPE_i8 "0"
#define MAP_TYPE_u8 "0"
#define MAP_TYPE_e4m3 "0"
#define MAP_TYPE_e5m2 "0"
#define MAP_TYPE_i32 "2"

#define FIELD(name, bits, value)                                                                   \
    "tensormap.replace.tile." name ".shared::cta.b1024.b" #bits " [%0], " value ";"
#define SET_AXIS(i)                                                                                \
    PTX(SM_90A(FIELD("global_dim", 32, #i ", %1") FIELD("box_dim", 32, #i ", %2")                  \
                   FIELD("element_stride", 32, #i ", %3"))::"r"(staged),                           \
        "r"(shape->size[i]), "r"((uint)shape->box[i]), "r"((uint)shape->box_stride[i])             \
        : "memory")
#define SET_STRIDE(i)                                                                              \
    PTX(SM_90A(FIELD("global_stride", 64, #i ", %1"))::"r"(staged), "l"(shape->stride_bytes[i])    \
        : "memory")
#define SET_ELEMENTS(type, swizzle_mode)                                                           \
    PTX(SM_90A(FIELD("elemtype", 32, JOIN(MAP_TYPE_, type))                                        \
                   FIELD("swizzle_mode", 32, "%1"))::"r"(staged),                                  \
        "n"(swizzle_mode)                                                                          \
        : "memory")

enum table { TABLE_A, TABLE_B, TABLE_OUT };

/* The family's. The last calls SET_ELEMENTS(). */
INLINE ulong address_of(const struct call *call, enum table table);
INLINE ulong fingerprint_of(const struct call *call);
INLINE void stage_elements(uint staged, enum table table);

INLINE void stage_map(uint staged, enum table table, ulong address,
                      const struct tensor_shape *shape)
{
    PTX(SM_90A(FIELD("global_address", 64, "%1") FIELD("rank", 32, "4") /* one less */
               FIELD("interleave_layout", 32, "0") FIELD("fill_mode", 32, "0"))::"r"(staged),
        "l"(address)
        : "memory");
    stage_elements(staged, table);
    SET_AXIS(0);
    SET_AXIS(1);
    SET_AXIS(2);
    SET_AXIS(3);
    SET_AXIS(4);
    SET_STRIDE(0);
    SET_STRIDE(1);
    SET_STRIDE(2);
    SET_STRIDE(3);
}

INLINE tensor_map map_entry(const struct call *call, enum table table)
{
    uint hash = (uint)(address_of(call, table) / 16) + (uint)fingerprint_of(call) * 0x632BE5ABU;
    hash = (hash ^ hash >> 15) * 0x9E3779B1U;
    return call->persistent + JOIN_COUNTERS * JOIN_COUNTER_BYTES +
           (table * MAP_ENTRIES + mul_hi(hash, (uint)MAP_ENTRIES)) * MAP_ENTRY_BYTES;
}

/* For a whole warp. `staged_maps` is local memory for three maps. */
INLINE void acquire_map(const struct call *call, enum table table, const struct tensor_shape *shape,
                        uint staged_maps)
{
    tensor_map map = map_entry(call, table);
    tensor_map tag = map + MAP_BYTES + lane_id() % 2 * sizeof(ulong);
    ulong wanted = lane_id() % 2 ? fingerprint_of(call) : address_of(call, table);
    uint staged = staged_maps + table * MAP_BYTES, cached;
    PTX("{.reg .b64 found; .reg .pred same; prefetch.global.L2 [%3];"
        "ld.acquire.gpu.global.b64 found, [%1]; setp.eq.b64 same, found, %2;"
        "vote.sync.all.pred same, same, -1; selp.u32 %0, 1, 0, same;}"
        : "=r"(cached)
        : "l"(tag), "l"(wanted), "l"(map)
        : "memory");
    if (!cached) {
        PTX("st.shared.b32 [%0], 0;" ::"r"(staged + 4 * lane_id()) : "memory");
        sync_warp();
        if (lane_id() == 0)
            stage_map(staged, table, address_of(call, table), shape);
        sync_warp();
        PTX(SM_90A("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu"
                   ".sync.aligned [%0], [%1], 128;")::"l"(map),
            "r"(staged)
            : "memory");
        sync_warp();
        PTX("st.release.gpu.global.b64 [%0], %1;" ::"l"(tag), "l"(wanted) : "memory");
    }
    PTX(SM_90A("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;")::"l"(map) : "memory");
}
