/* What the stand-ins for matrix instructions share. Each follows its maker's account of which
 * register and lane hold an element, and takes nothing from the filling that it tests. */

#define VALUE_f16(bits) f16_in(bits, 0)
#define VALUE_bf16(bits) as_float((bits) << 16)
#define VALUE_f32(bits) as_float((bits) & ~0x1FFFU) /* as tf32 */
#define VALUE_i8(bits) (uint)(char)(bits)
#define VALUE_u8(bits) ((bits)&0xFFU)
#define VALUE_e4m3(bits) FROM_e4m3(1, (bits)&0xFFU)
#define VALUE_e5m2(bits) FROM_e5m2(1, (bits)&0xFFU)

#define IN_A_REGISTER (INPUT_BYTES == 8 ? 1 : 4 / INPUT_BYTES)

/* Of the elements that a lane has in an operand's registers. `side` gives only the type. */
INLINE product_sum element_in(const warp_register *registers, uint lane, uint element,
                              enum side side)
{
#if INPUT_BYTES == 8
    return registers[element].lanes[lane];
#else
    const uint bits =
        registers[element / IN_A_REGISTER].lanes[lane] >> element % IN_A_REGISTER * 8 * INPUT_BYTES;
    return side == SIDE_A ? JOIN(VALUE_, A_TYPE)(bits) : JOIN(VALUE_, B_TYPE)(bits);
#endif
}

INLINE uint exchange_word(uint word, uint mask, __local uint *memory)
{
    memory[get_local_id(0)] = word;
    barrier(CLK_LOCAL_MEM_FENCE);
    word = memory[get_local_id(0) ^ mask];
    barrier(CLK_LOCAL_MEM_FENCE);
    return word;
}

/* Makes a fragment of the `words` that each lane has computed. */
INLINE void gather_registers(warp_register *fragment, const uint *words, __local uint *memory)
{
    for (int i = 0; i < FRAGMENT_WORDS; i++)
        memory[i * GROUP_SIZE + get_local_id(0)] = words[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < FRAGMENT_WORDS; i++)
        EACH_LANE (lane)
            fragment[i].lanes[lane] = memory[i * GROUP_SIZE + warp_id() * WARP_SIZE + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Not inlined, to keep compiling short. It must not ask for the work-item's number. */
#define STAND_IN static TARGET __attribute__((noinline))
