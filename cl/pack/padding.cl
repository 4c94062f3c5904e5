/* The line of the source that a line of the copy holds, or -1 where it holds padding. */
INLINE long source_line(const struct padding *padding, int line)
{
    int x = divide(&line, &padding->padded_width) - padding->before;
    return x >= 0 && x < padding->width ? (long)line * padding->width + x : -1;
}
