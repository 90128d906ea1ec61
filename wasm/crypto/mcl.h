// What the core needs from mcl beyond its C interface.
#ifndef ITLS_CRYPTO_MCL_H
#define ITLS_CRYPTO_MCL_H

#include <mcl/bn_c384_256.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// In place of mclBn_init: BLS12-381 on the field kernel, with RFC 9380 hashing, ZCash encodings and both
// subgroup checks.
bool mcl_start(void);

// A group's points in homogeneous coordinates, where addition has no special cases and so no branches.
typedef struct {
  size_t point_size;
  void (*from_jacobian)(void *out, const void *point);
  void (*to_jacobian)(void *out, const void *point);
  void (*set_infinity)(void *out);
  void (*add)(void *out, const void *a, const void *b);
  void (*twice)(void *out, const void *point);
  void (*negate)(void *out, const void *point);
  // Times the square of the curve's parameter z, for the price of one field multiplication.
  void (*times_z_squared)(void *out, const void *point);
} mcl_group;

extern const mcl_group MCL_G1;
extern const mcl_group MCL_G2;

// The Miller loop of Q doubles a point T, which starts as Q, and sometimes adds Q to it. Each step has a
// line. At P = (x, y), a doubling's is constant + 3*x*by_x*w^2 - y*by_y*w^3, and an addition's is constant +
// x*by_x*w^2 + y*by_y*w^3. mcl asks room for two more lines than this curve has.
enum { MCL_LINES = 70 };

typedef struct {
  mclBnFp2 constant;
  mclBnFp2 by_y;
  mclBnFp2 by_x;
} mcl_line;

// All the lines in order, which take 20 kB.
void mcl_lines(mcl_line out[MCL_LINES], const mclBnG2 *q);
// One step and its line. `q` must have been normalized.
void mcl_doubling_line(mcl_line *out, mclBnG2 *t);
void mcl_addition_line(mcl_line *out, mclBnG2 *t, const mclBnG2 *q);

// In Fp12: 1/value, and value^p.
void mcl_invert(mclBnGT *value);
void mcl_frobenius(mclBnGT *value);

#ifdef __cplusplus
}
#endif

#endif
