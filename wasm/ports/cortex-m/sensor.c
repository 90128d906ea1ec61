// A sensor's firmware. In place of readings and a schedule it takes commands on its console, one to a line:
//
//   tickets NAME              talk to this gateway from now on, and keep tickets
//   resumes NAME              the same, with resumption in place of tickets
//   unhide                    send the name in the clear from now on, as a gateway of version 0.1 needs
//   send TEXT                 connect, send the text, print the reply, and close
//   post NAME SECONDS TEXT    seal a one-pass message. The board has no clock, so it is told the Unix time.
//
// Each is answered with a line that starts with "ok" or "failed FAULT", and then says what the command cost.
#include "itls/device.h"
#include "itls/onepass.h"
#include "ports/cortex-m/board/board.h"
#include "ports/cortex-m/board/footprint.h"
#include "ports/cortex-m/board/startup.h"
#include "ports/cortex-m/console.h"
#include "ports/cortex-m/modem.h"

enum { LINE_SIZE = 256, REPLY_WAIT_MS = 30000 };

static itls_context *context;
static itls_device *device;
static bool shows_name;

static itls_bytes credential_page(void) {
  return (itls_bytes){credential_start, bytes_between(credential_start, credential_end)};
}

static void configure(void *user, itls_config *config) {
  (void)user;
  config->client.shows_name = shows_name;
}

static itls_fault choose_gateway(const char *name, bool resumes) {
  static char peer[LINE_SIZE];
  itls_device_free(device);
  device = NULL;
  memcpy(peer, name, strlen(name) + 1);
  const itls_device_config config = {
      .credential = credential_page(),
      .peer = peer,
      .transport = MODEM,
      .uptime_ms = board_uptime_ms,
      .configure = configure,
      .resumes = resumes,
      .max_message_size = 1024,
  };
  return itls_device_new(&device, context, &config);
}

static itls_fault send_reading(const char *text) {
  if (device == NULL) {
    return ITLS_FAULT_MISUSE;
  }
  itls_message reply;
  itls_fault fault = itls_device_connect(device, &(itls_message){.bytes = itls_text(text), .is_text = true});
  if (fault == ITLS_OK) {
    fault = itls_device_receive(device, &reply, REPLY_WAIT_MS);
  }
  if (fault == ITLS_OK) {
    print("reply ");
    print_escaped(reply.bytes);
    print("\n");
  }
  itls_fault closing = itls_device_close(device, 0);
  return fault == ITLS_OK ? closing : fault;
}

static itls_fault seal_and_post(const itls_pair *pair, uint32_t seconds, itls_bytes text) {
  uint8_t packet[LINE_SIZE + ITLS_ONEPASS_MAX_OVERHEAD_SIZE];
  size_t size = 0;
  itls_series *series = NULL;
  itls_fault fault = itls_onepass_seal(&series, pair, ITLS_HEADER_TEXT | ITLS_HEADER_TIME, seconds, text.data,
                                       text.size, packet, &size);
  itls_series_free(series);
  return fault == ITLS_OK && !modem_post(packet, size) ? ITLS_FAULT_UNREACHABLE : fault;
}

static itls_fault post_reading(itls_bytes peer, uint32_t seconds, itls_bytes text) {
  // Loading it and the first use of a key each cost pairings, so it is kept.
  static itls_credential *credential;
  itls_pair *pair = NULL;
  itls_fault fault =
      credential != NULL ? ITLS_OK : itls_credential_load(&credential, context, credential_page());
  uint32_t epoch = 0;
  if (fault == ITLS_OK) {
    fault = itls_credential_epoch(credential, ITLS_ROLE_CLIENT, seconds, &epoch);
  }
  if (fault == ITLS_OK) {
    fault = itls_pair_new(&pair, credential, ITLS_ROLE_CLIENT, epoch, peer.data, peer.size);
  }
  if (fault == ITLS_OK) {
    fault = seal_and_post(pair, seconds, text);
  }
  itls_pair_free(pair);
  return fault;
}

// Returns the first word, and moves `line` past it.
static const char *take_word(char **line) {
  char *word = *line;
  *line += strcspn(word, " ");
  if (**line == ' ') {
    *(*line)++ = '\0';
  }
  return word;
}

static bool parse_number(uint32_t *out, const char *digits) {
  uint64_t value = 0;
  size_t length = strspn(digits, "0123456789");
  for (size_t i = 0; i < length && value <= UINT32_MAX; i++) {
    value = (10 * value) + (uint64_t)(digits[i] - '0');
  }
  *out = (uint32_t)value;
  return length > 0 && digits[length] == '\0' && value <= UINT32_MAX;
}

// newlib's strcmp is tuned for speed, and takes 700 bytes.
static bool is(const char *word, const char *name) {
  return strlen(word) == strlen(name) && memcmp(word, name, strlen(name)) == 0;
}

static itls_fault run(char *line) {
  const char *command = take_word(&line);
  if (is(command, "tickets") || is(command, "resumes")) {
    return choose_gateway(line, is(command, "resumes"));
  }
  if (is(command, "unhide")) {
    shows_name = true;
    return ITLS_OK;
  }
  if (is(command, "send")) {
    return send_reading(line);
  }
  const char *peer = take_word(&line);
  uint32_t seconds = 0;
  if (is(command, "post") && parse_number(&seconds, take_word(&line))) {
    return post_reading(itls_text(peer), seconds, itls_text(line));
  }
  return ITLS_FAULT_MISUSE;
}

static void report(itls_fault fault, uint32_t cycles) {
  const footprint used = measure_footprint();
  print(fault == ITLS_OK ? "ok" : "failed ");
  print(fault == ITLS_OK ? "" : itls_fault_name(fault));
  print_field("cycles", cycles);
  print_field("flash", (uint32_t)used.flash);
  print_field("statics", (uint32_t)used.statics);
  print_field("heap", (uint32_t)used.heap);
  print_field("stack", (uint32_t)used.stack);
  print_field("residue", (uint32_t)used.residue);
  print("\n");
}

int main(void) {
  paint_stack();
  uint32_t start = board_working_cycles();
  itls_fault fault = itls_init();
  if (fault == ITLS_OK) {
    fault = itls_context_new(&context, &(itls_context_config){.random = board_random, .cached_bases = 1});
  }
  report(fault, board_working_cycles() - start);
  while (context != NULL) {
    static char line[LINE_SIZE];
    bool fits = read_line(line, sizeof line);
    paint_stack();
    start = board_working_cycles();
    fault = fits ? run(line) : ITLS_FAULT_MESSAGE_TOO_LARGE;
    report(fault, board_working_cycles() - start);
  }
  return 1;
}
