#include "record/framing.h"

#include "common/fault.h"

// Control messages have a limit of their own, so that a small message limit leaves pings and closes working.
// With acknowledged delivery, one may hold a whole message after a few fields.
enum { KIND_RESERVED = 3, MAX_CONTROL_SIZE = 4096, MAX_DELIVERY_FIELDS_SIZE = 32 };

span varint_encode(uint8_t out[MAX_PREFIX_SIZE], uint64_t value) {
  unsigned log_width = (unsigned)(value >= 1U << 6) + (value >= 1U << 14) + (value >= 1U << 30);
  size_t width = (size_t)1 << log_width;
  store_uint(out, value, width);
  out[0] |= (uint8_t)(log_width << 6);
  return (span){out, width};
}

span prefix_encode(uint8_t out[MAX_PREFIX_SIZE], itls_message_kind kind, uint32_t size) {
  return varint_encode(out, ((uint64_t)size * 4) + kind);
}

bool deframer_is_between_messages(const deframer *state) {
  return state->prefix_left == 0 && state->payload_left == 0;
}

static itls_fault begin_message(deframer *state, const connection_context *ctx) {
  uint32_t kind = state->prefix % 4;
  uint64_t size = state->prefix / 4;
  bool may_hold_message = kind == ITLS_KIND_CONTROL && ctx->config.delivery != ITLS_DELIVERY_NONE;
  uint64_t limit = (uint64_t)ctx->config.max_message_size + (may_hold_message ? MAX_DELIVERY_FIELDS_SIZE : 0);
  REQUIRE(size <= limit || (kind == ITLS_KIND_CONTROL && size <= MAX_CONTROL_SIZE), MESSAGE_TOO_LARGE);
  state->payload_left = (uint32_t)size;
  state->ignored = kind == KIND_RESERVED;
  if (!state->ignored) {
    emit(ctx, &(itls_event){ITLS_EVENT_MESSAGE, .message = {(itls_message_kind)kind, state->payload_left}});
  }
  return ITLS_OK;
}

static itls_fault read_prefix_byte(deframer *state, const connection_context *ctx, uint8_t byte) {
  if (state->prefix_left == 0) {
    state->prefix_left = (uint8_t)(1 << (byte >> 6));
    state->prefix = byte & 0x3fU;
  } else {
    state->prefix = state->prefix << 8 | byte;
  }
  return --state->prefix_left == 0 ? begin_message(state, ctx) : ITLS_OK;
}

itls_fault deframe(deframer *state, const connection_context *ctx, span data, bool early) {
  while (data.size > 0) {
    if (state->payload_left == 0) {
      TRY(read_prefix_byte(state, ctx, span_take(&data, 1).data[0]));
    } else {
      span piece = span_take(&data, state->payload_left);
      state->payload_left -= (uint32_t)piece.size;
      if (!state->ignored) {
        emit(ctx, &(itls_event){ITLS_EVENT_DATA, .data = {piece, early}});
      }
    }
    if (deframer_is_between_messages(state) && !state->ignored) {
      emit(ctx, &(itls_event){ITLS_EVENT_MESSAGE_END, .message_end = {early}});
    }
  }
  return ITLS_OK;
}
