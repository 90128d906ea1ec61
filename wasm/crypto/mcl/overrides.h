// Specialisations of mcl's templates, which must come before its source. Most leave out what only another
// curve, field or system of coordinates needs, and so keep mcl small enough for a microcontroller.
#ifndef ITLS_CRYPTO_MCL_OVERRIDES_H
#define ITLS_CRYPTO_MCL_OVERRIDES_H

// Sends Fp2's operations through function pointers too, as it does for mcl's own x86 code generator.
#define MCL_XBYAK_DIRECT_CALL
#include <mcl/fp_def.hpp>

namespace kernel {
// In here, because mcl has an `fp` too.
extern "C" {
#include "crypto/field/fp.h"
}
fp *at(mcl::Unit *units) { return reinterpret_cast<fp *>(units); }
const fp *at(const mcl::Unit *units) { return reinterpret_cast<const fp *>(units); }
} // namespace kernel

namespace mcl {
// The one routine that branches on a value and has no pointer.
template <> inline void Fp::divBy2(Fp &y, const Fp &x) {
  kernel::fp_halve(kernel::at(y.v_), kernel::at(x.v_));
}

// As p is 3 mod 4, a square's root is its power (p + 1)/4.
template <> inline bool Fp::squareRoot(Fp &y, const Fp &x) {
  Fp root;
  Fp::pow(root, x, (op_.mp + 1) >> 2);
  if (root * root != x) {
    return false;
  }
  y = root;
  return true;
}

// Numbers are written only as big-endian bytes. mcl's other forms take a buffer of 2 kB.
template <> template <> inline void Fp::save(bool *ok, cybozu::MemoryOutputStream &out, int) const {
  uint8_t bytes[sizeof(Fp)];
  fp::Block plain;
  getBlock(plain);
  fp::convertArrayAsLE(bytes, sizeof bytes, plain.p, plain.n);
  fp::local::byteSwap(bytes, sizeof bytes);
  cybozu::write(ok, out, bytes, sizeof bytes);
}
} // namespace mcl

#include <mcl/g1_def.hpp>
#include <mcl/g2_def.hpp>

namespace mcl {
// mcl multiplies by a big integer only to clear a cofactor or check a subgroup. Those numbers are public, and
// have so few bits set that its table of multiples, which takes 6 kB of stack, would save nothing.
template <class G> void double_and_add(G &out, const G &point, const mpz_class &times) {
  G sum;
  sum.clear();
  for (size_t bit = gmp::getBitSize(times); bit-- > 0;) {
    G::dbl(sum, sum);
    if (times.testBit(bit)) {
      G::add(sum, sum, point);
    }
  }
  if (times < 0) {
    G::neg(sum, sum);
  }
  out = sum;
}

#define JACOBIAN_ONLY(G)                                                                                     \
  template <> inline void G::normalize() { ec::normalizeJacobi(*this); }                                     \
  template <> inline void G::dbl(G &out, const G &a) { ec::dblJacobi(out, a); }                              \
  template <> inline void G::add(G &out, const G &a, const G &b) { ec::addJacobi(out, a, b); }               \
  template <> inline bool G::operator==(const G &other) const { return ec::isEqualJacobi(*this, other); }    \
  template <> inline void G::mulGeneric(G &out, const G &a, const mpz_class &by) {                           \
    double_and_add(out, a, by);                                                                              \
  }

JACOBIAN_ONLY(G1)
JACOBIAN_ONLY(G2)
} // namespace mcl

#endif
