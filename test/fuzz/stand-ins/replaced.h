// Put before the sources that define these, so that the link prefers their stand-ins.
#include "crypto/aead.h"

#pragma weak aead_seal
#pragma weak aead_open
#pragma weak sequence_mask_start
#pragma weak sequence_mask_apply
#pragma weak hmac
#pragma weak hkdf_expand
#pragma weak put_space
