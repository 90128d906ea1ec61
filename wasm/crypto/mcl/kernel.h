// Points mcl's Fp and Fp2 at the field kernel of field/simd/ or field/scalar/.
#ifndef ITLS_CRYPTO_MCL_KERNEL_H
#define ITLS_CRYPTO_MCL_KERNEL_H

#include "crypto/mcl/overrides.h"

namespace kernel {

using mcl::Unit;

void fp2_add_parts(Unit *z, const Unit *x, const Unit *y) {
  fp_add(at(z), at(x), at(y));
  fp_add(at(z) + 1, at(x) + 1, at(y) + 1);
}

void fp2_subtract_parts(Unit *z, const Unit *x, const Unit *y) {
  fp_subtract(at(z), at(x), at(y));
  fp_subtract(at(z) + 1, at(x) + 1, at(y) + 1);
}

void fp2_double_parts(Unit *z, const Unit *x) {
  fp_double(at(z), at(x));
  fp_double(at(z) + 1, at(x) + 1);
}

template <class Pointer, class Function> void point(Pointer &hook, Function *at_function) {
  hook = reinterpret_cast<Pointer>(at_function);
}

bool install(mcl::fp::Op &op) {
  point(op.fp_copy, fp_copy);
  point(op.fp_addA_, fp_add);
  point(op.fp_subA_, fp_subtract);
  point(op.fp_negA_, fp_negate);
  point(op.fp_mul2A_, fp_double);
  point(op.fp_mulA_, fp_multiply);
  point(op.fp_sqrA_, fp_square);
  point(op.fp2_mulA_, fp2_multiply);
  point(op.fp2_sqrA_, fp2_square);
  op.fp2_addA_ = fp2_add_parts;
  op.fp2_subA_ = fp2_subtract_parts;
  op.fp2_mul2A_ = fp2_double_parts;

  // mcl keeps a product unreduced, in twice the room, but looks at it only through these pointers. So the
  // kernel reduces it at once, and uses the first half. That leaves a gap between the parts of one in Fp2.
  point(op.fpDbl_mulPre, fp_multiply);
  point(op.fpDbl_sqrPre, fp_square);
  point(op.fpDbl_modA_, fp_copy);
  point(op.fpDbl_addA_, fp_add);
  point(op.fpDbl_subA_, fp_subtract);
  op.fp_addPre = op.fpDbl_addPre = [](Unit *z, const Unit *x, const Unit *y) {
    fp_add(at(z), at(x), at(y));
    return Unit(0);
  };
  op.fp_subPre = op.fpDbl_subPre = [](Unit *z, const Unit *x, const Unit *y) {
    fp_subtract(at(z), at(x), at(y));
    return Unit(0);
  };
  op.fp2Dbl_mulPreA_ = [](Unit *z, const Unit *x, const Unit *y) {
    fp2_multiply(reinterpret_cast<fp2 *>(z), reinterpret_cast<const fp2 *>(x),
                 reinterpret_cast<const fp2 *>(y));
    fp_copy(at(z) + 2, at(z) + 1);
  };
  op.fp2Dbl_sqrPreA_ = [](Unit *z, const Unit *x) {
    fp2_square(reinterpret_cast<fp2 *>(z), reinterpret_cast<const fp2 *>(x));
    fp_copy(at(z) + 2, at(z) + 1);
  };
  return true;
}

} // namespace kernel

#endif
