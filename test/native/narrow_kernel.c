// Compiles the scalar kernel again, under the names of narrow_kernel.h.
#define ITLS_FIELD_32_BIT_WORDS
#define fp_copy narrow_copy
#define fp_is_zero narrow_is_zero
#define fp_add narrow_add
#define fp_subtract narrow_subtract
#define fp_negate narrow_negate
#define fp_double narrow_double
#define fp_halve narrow_halve
#define fp_multiply narrow_multiply
#define fp_square narrow_square
#define fp2_multiply narrow_fp2_multiply
#define fp2_square narrow_fp2_square

#include "crypto/field/scalar/fp.c" // NOLINT(bugprone-suspicious-include)
