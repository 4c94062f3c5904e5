/* What the host and the kernels share. */
#ifndef PROVIDER_ARGUMENTS_H
#define PROVIDER_ARGUMENTS_H

#ifdef __OPENCL_VERSION__
typedef long int64_t;
#else
#include <stdint.h>
#define OPERANDS MOST_OPERANDS /* a kernel gets only those that it has */
#endif

enum { MAX_RANK = 8, MOST_OPERANDS = 12, WIDTH = 8 /* of a vector */ };

/* The vectors of a row that a member of a team should have. */
enum { VECTORS_FOR_A_MEMBER = 4 };

/* The first is the output, which lies in the arena. */
struct operand {
    int64_t offset; /* for a number that is passed by value, its bits */
    int stride[MAX_RANK];
};

/* What a kernel walks over, with the fastest axis first. That axis is cut into pieces, and an item
 * is one piece of one row. A team of work-items shares an item; on a CPU it has one member. */
struct walk {
    int size[MAX_RANK];
    int rank, piece, team;
    unsigned pieces, items;
    int step; /* goes into the arena's first word, plus 1, to report a fault */
    struct operand operands[OPERANDS];
};

struct gather_arguments {
    int size[MAX_RANK], stride[MAX_RANK]; /* of the data's axes that have indices */
};

struct reduce_arguments {
    int length, stride;
    int is_mean;
};

struct norm_arguments {
    float epsilon;
    int is_centred;
    int fits_registers; /* and its operands are whole vectors, or one number for a parameter */
};

struct softmax_arguments {
    int is_logarithmic;
};

/* The fastest axis comes first here too. */
struct pool_arguments {
    struct {
        int input, pitch, size, stride, dilation, before, after;
    } axes[3];
    int counts_padding;
};

#endif
