/* Copies between any two views, and converts as NumPy does. Types are arguments, so that one
 * compilation serves every pair of them. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* As in _copy.py. A complex number is two of its real type. */
enum kind { SIGNED, UNSIGNED, BOOLEAN, F16, BF16, E4M3, E5M2, F32, F64 };

struct format {
    int kind, bytes, parts, swapped;
};

struct axis {
    long size, from_stride, to_stride;
};

static bool is_bytewise(__global const uchar *at, struct format format)
{
    return format.swapped || ((size_t)at & (format.bytes - 1));
}

static int shift_of(int byte, struct format format)
{
    return 8 * (format.swapped ? format.bytes - 1 - byte : byte);
}

static ulong load(__global const uchar *at, struct format format)
{
    if (is_bytewise(at, format)) {
        ulong bits = 0;
        for (int byte = 0; byte < format.bytes; byte++)
            bits |= (ulong)at[byte] << shift_of(byte, format);
        return bits;
    }
    return format.bytes == 8   ? *(__global const ulong *)at
           : format.bytes == 4 ? *(__global const uint *)at
           : format.bytes == 2 ? *(__global const ushort *)at
                               : *at;
}

static void store(__global uchar *at, struct format format, ulong bits)
{
    if (is_bytewise(at, format))
        for (int byte = 0; byte < format.bytes; byte++)
            at[byte] = (uchar)(bits >> shift_of(byte, format));
    else if (format.bytes == 8)
        *(__global ulong *)at = bits;
    else if (format.bytes == 4)
        *(__global uint *)at = (uint)bits;
    else if (format.bytes == 2)
        *(__global ushort *)at = (ushort)bits;
    else
        *at = (uchar)bits;
}

static ulong widen_integer(ulong bits, struct format from)
{
    ulong sign = 1UL << (8 * from.bytes - 1);
    return from.kind == SIGNED ? (bits ^ sign) - sign : from.kind == BOOLEAN ? bits != 0 : bits;
}

static float from_half(ushort bits)
{
    return vload_half(0, (const half *)&bits);
}

static ushort to_half(float value)
{
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}

static float to_float(ulong bits, struct format from)
{
    switch (from.kind) {
    case SIGNED:
        return (float)as_long(widen_integer(bits, from));
    case F16:
        return from_half((ushort)bits);
    case BF16:
        return as_float((uint)bits << 16);
    case E4M3: /* an f16 with a bias that is 8 less */
        return (bits & 0x7F) == 0x7F
                   ? NAN
                   : 256 * from_half((ushort)((bits & 0x80) << 8 | (bits & 0x7F) << 7));
    case E5M2:
        return from_half((ushort)(bits << 8));
    case F32:
        return as_float((uint)bits);
#ifdef cl_khr_fp64
    case F64:
        return (float)as_double(bits);
#endif
    default:
        return (float)widen_integer(bits, from);
    }
}

/* Promotion makes integers only of integers, and 16-bit floats only of what they hold exactly. */
static ulong convert(ulong bits, struct format from, struct format to)
{
    if (to.kind <= BOOLEAN)
        return widen_integer(bits, from);
    if (to.kind == from.kind)
        return bits;
#ifdef cl_khr_fp64
    if (to.kind == F64)
        return as_ulong(from.kind == SIGNED    ? (double)as_long(widen_integer(bits, from))
                        : from.kind <= BOOLEAN ? (double)widen_integer(bits, from)
                                               : (double)to_float(bits, from));
#endif
    float value = to_float(bits, from);
    return to.kind == F16 ? to_half(value) : as_uint(value) >> (to.kind == BF16 ? 16 : 0);
}

struct job {
    long count, rank;
    struct format from, to;
};

/* The axes come fastest first. Offsets and strides count bytes. */
__kernel void copy(__global const uchar *from, long from_offset, __global uchar *to, long to_offset,
                   __constant struct job *job)
{
    __constant struct axis *axes = (__constant struct axis *)(job + 1);
    long index = get_global_id(0);
    if (index >= job->count)
        return;
    for (int axis = 0; axis < job->rank; axis++) {
        long rest = axis + 1 < job->rank ? index / axes[axis].size : 0;
        long place = index - rest * axes[axis].size;
        from_offset += place * axes[axis].from_stride;
        to_offset += place * axes[axis].to_stride;
        index = rest;
    }
    struct format source = job->from, target = job->to;
    for (int part = 0; part < target.parts; part++) {
        ulong bits =
            part < source.parts ? load(from + from_offset + part * source.bytes, source) : 0;
        store(to + to_offset + part * target.bytes, target, convert(bits, source, target));
    }
}
