/* Hopper's asynchronous product: a warpgroup multiplies 64 lines of A by TILE_N lines of B, over
 * 32 bytes of k, straight from local memory. */

/* PTX wants each accumulator named. A product of width n has n / 2, which follow three operands. */
#define NAMES_16 "%3,%4,%5,%6,%7,%8,%9,%10"
#define NAMES_32 NAMES_16 ",%11,%12,%13,%14,%15,%16,%17,%18"
#define NAMES_48 NAMES_32 ",%19,%20,%21,%22,%23,%24,%25,%26"
#define NAMES_64 NAMES_48 ",%27,%28,%29,%30,%31,%32,%33,%34"
#define NAMES_80 NAMES_64 ",%35,%36,%37,%38,%39,%40,%41,%42"
#define NAMES_96 NAMES_80 ",%43,%44,%45,%46,%47,%48,%49,%50"
#define NAMES_112 NAMES_96 ",%51,%52,%53,%54,%55,%56,%57,%58"
#define NAMES_128 NAMES_112 ",%59,%60,%61,%62,%63,%64,%65,%66"
#define NAMES_144 NAMES_128 ",%67,%68,%69,%70,%71,%72,%73,%74"
#define NAMES_160 NAMES_144 ",%75,%76,%77,%78,%79,%80,%81,%82"
#define NAMES_176 NAMES_160 ",%83,%84,%85,%86,%87,%88,%89,%90"
#define NAMES_192 NAMES_176 ",%91,%92,%93,%94,%95,%96,%97,%98"
#define NAMES_208 NAMES_192 ",%99,%100,%101,%102,%103,%104,%105,%106"
#define NAMES_224 NAMES_208 ",%107,%108,%109,%110,%111,%112,%113,%114"
#define NAMES_240 NAMES_224 ",%115,%116,%117,%118,%119,%120,%121,%122"
#define NAMES_256 NAMES_240 ",%123,%124,%125,%126,%127,%128,%129,%130"

#define FOUR_SUMS(s, i)                                                                            \
    SUM_REGISTER(s[i]), SUM_REGISTER(s[i + 1]), SUM_REGISTER(s[i + 2]), SUM_REGISTER(s[i + 3])
#define EIGHT_SUMS(s, i) FOUR_SUMS(s, i), FOUR_SUMS(s, i + 4)
#define SUMS_16(s) EIGHT_SUMS(s, 0)
#define SUMS_32(s) SUMS_16(s), EIGHT_SUMS(s, 8)
#define SUMS_48(s) SUMS_32(s), EIGHT_SUMS(s, 16)
#define SUMS_64(s) SUMS_48(s), EIGHT_SUMS(s, 24)
#define SUMS_80(s) SUMS_64(s), EIGHT_SUMS(s, 32)
#define SUMS_96(s) SUMS_80(s), EIGHT_SUMS(s, 40)
#define SUMS_112(s) SUMS_96(s), EIGHT_SUMS(s, 48)
#define SUMS_128(s) SUMS_112(s), EIGHT_SUMS(s, 56)
#define SUMS_144(s) SUMS_128(s), EIGHT_SUMS(s, 64)
#define SUMS_160(s) SUMS_144(s), EIGHT_SUMS(s, 72)
#define SUMS_176(s) SUMS_160(s), EIGHT_SUMS(s, 80)
#define SUMS_192(s) SUMS_176(s), EIGHT_SUMS(s, 88)
#define SUMS_208(s) SUMS_192(s), EIGHT_SUMS(s, 96)
#define SUMS_224(s) SUMS_208(s), EIGHT_SUMS(s, 104)
#define SUMS_240(s) SUMS_224(s), EIGHT_SUMS(s, 112)
#define SUMS_256(s) SUMS_240(s), EIGHT_SUMS(s, 120)

#define WGMMA_DEPTH_1 "k32"
#define WGMMA_DEPTH_2 "k16"
#define WGMMA_DEPTH_4 "k8"
#define TRANSPOSED_0 ", 1"
#define TRANSPOSED_1 ", 0"

/* Floats take a sign for each operand, and those of 16 bits whether it is transposed. */
#if BYTE_PRODUCTS
#define WGMMA_SUMS ".s32"
#define WGMMA_OPTIONS ""
#elif INPUT_BYTES == 2
#define WGMMA_SUMS ".f32"
#define WGMMA_OPTIONS ", 1, 1" JOIN(TRANSPOSED_, A_K_MAJOR) JOIN(TRANSPOSED_, B_K_MAJOR)
#else
#define WGMMA_SUMS ".f32"
#define WGMMA_OPTIONS ", 1, 1"
#endif

/* Beside 16 bits, weights of another type have been decoded. */
#if INPUT_BYTES == 2
#define WGMMA_B_TYPE A_TYPE
#else
#define WGMMA_B_TYPE B_TYPE
#endif

/* clang-format off */
#define WGMMA                                                                                      \
    "wgmma.mma_async.sync.aligned.m64n" STRING(TILE_N) JOIN(WGMMA_DEPTH_, INPUT_BYTES) WGMMA_SUMS  \
    PTX_TYPE(A_TYPE) PTX_TYPE(WGMMA_B_TYPE) " {" JOIN(NAMES_, TILE_N) "}, %0, %1, adds" WGMMA_OPTIONS ";"
/* clang-format on */

/* An operand lies in blocks of 64 lines, with swizzled rows. If it is k-major, a row is a line's
 * SLICES. Else it is a value of k, and has 128 bytes; but a narrow tile's B is one narrow block. */
enum { ROW_BYTES = 128, BLOCK_BYTES = 64 * ROW_BYTES, STEP_BYTES = 32 * SLICES };
#define A_BLOCK_BYTES (A_K_MAJOR ? 64 * STEP_BYTES : BLOCK_BYTES)
#define B_BLOCK_LINES (TILE_N <= 32 ? TILE_N : 64)

/* Describes slice number `slice` of k, in the blocks from `offset` bytes after `address` on. */
INLINE ulong describe_blocks(uint address, int offset, bool k_major, int slice, uint block_lines)
{
    const uint row_bytes = k_major ? STEP_BYTES : 2 * block_lines;
    const uint swizzle_mode = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
    offset += slice * (k_major ? 32 : 16 * row_bytes);
    uint between_blocks = k_major ? 1 : 64 * row_bytes / 16,
         between_eight_rows = 8 * row_bytes / 16;
    return upsample(swizzle_mode << 30 | between_eight_rows,
                    address / 16 + (offset / 16 + (between_blocks << 16)));
}

#define describe(address, offset, k_major, slice)                                                  \
    describe_blocks(address, offset, k_major, slice, 64)
#define describe_b(address, offset, slice)                                                         \
    describe_blocks(address, offset, B_K_MAJOR, slice, B_BLOCK_LINES)

/* Unless it `adds`, the product replaces the sums. */
INLINE void start_product(product_sum *sums, ulong a, ulong b, int adds)
{
    PTX(SM_90A("{.reg .pred adds; setp.ne.b32 adds, %2, 0;" WGMMA "}")
        : "+l"(a), "+l"(b), "+r"(adds), JOIN(SUMS_, TILE_N)(sums));
}

/* Keeps the compiler from moving the sums past this point: it cannot see products in flight. */
INLINE void pin_sums(product_sum *sums)
{
    PTX("" : JOIN(SUMS_, TILE_N)(sums)::"memory");
}

#define begin_products() PTX(SM_90A("wgmma.fence.sync.aligned;")::: "memory")
#define commit_products() PTX(SM_90A("wgmma.commit_group.sync.aligned;")::: "memory")
#define await_products(left) PTX(SM_90A("wgmma.wait_group.sync.aligned " #left ";")::: "memory")
