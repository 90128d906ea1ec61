#include "explain.h"

static const char *const EXPLANATIONS[ITLS_FAULT_COUNT] = {
    [ITLS_FAULT_UNREACHABLE] = "Nothing answers at that URL.",
    [ITLS_FAULT_TIMEOUT] = "The peer did not answer in time.",
    [ITLS_FAULT_CONNECTION_LOST] = "The connection was cut.",
    [ITLS_FAULT_CLOSED] = "The gateway closed the connection without a reply.",
    [ITLS_FAULT_UNDELIVERED] = "The gateway did not acknowledge the message.",
    [ITLS_FAULT_NOT_TLS] = "That port does not speak iTLS. A WebSocket port will not do.",
    [ITLS_FAULT_WRONG_SERVER_NAME] = "The gateway may have another name than the one given.",
    [ITLS_FAULT_NO_IDENTITY_SHARE] =
        "The gateway may be too old for hidden names. Upgrade it, or use --no-hide-name.",
    [ITLS_FAULT_NOT_POST_QUANTUM] =
        "Only one side has post-quantum secrecy, and requires it. See --post-quantum.",
    [ITLS_FAULT_BAD_NAME] = "A name must be 1 to 255 bytes of UTF-8, with no control character.",
    [ITLS_FAULT_REVOKED] = "This credential has been revoked.",
    [ITLS_FAULT_ACCESS_DENIED] = "The peer does not let this device in.",
    [ITLS_FAULT_UNKNOWN_AUTHORITY] =
        "The two sides have different authorities. Check the URL, or renew the credential.",
    [ITLS_FAULT_NO_COMMON_EPOCH] =
        "The two sides have no key of the same epoch. Check the clocks, or renew the credential.",
    [ITLS_FAULT_EPOCH_AGAINST_CLOCK] =
        "The gateway's clock and this one disagree. Set it, or use --no-clock.",
    [ITLS_FAULT_KEYS_EXPIRED] = "The credential has expired. Renew it, or check the clock.",
    [ITLS_FAULT_KEYS_NOT_YET_VALID] = "The credential is not valid yet. Set the clock, or use --no-clock.",
    [ITLS_FAULT_NO_KEY_FOR_ROLE] = "The credential has no client key.",
    [ITLS_FAULT_BAD_CREDENTIAL] = "The credential is damaged or cut short.",
    [ITLS_FAULT_BAD_PARAMS] = "The credential's authority is damaged.",
    [ITLS_FAULT_BAD_KEY] = "The credential has a key that is damaged, or is not for its name.",
    [ITLS_FAULT_LATER_VERSION] = "The credential is of a later version than this program reads.",
    [ITLS_FAULT_BAD_WATERMARK] =
        "The .watermark file beside the credential is damaged. Remove it to start from the oldest key.",
    [ITLS_FAULT_BAD_TEXT] = "A text message is not UTF-8.",
    [ITLS_FAULT_MESSAGE_TOO_LARGE] = "A message is larger than its receiver, or one datagram, takes.",
    [ITLS_FAULT_PUZZLE_TOO_HARD] = "The gateway is under load, and its puzzle takes too long. Try later.",
    [ITLS_FAULT_NO_COMMON_PROTOCOL] =
        "That is not an authority service, or it is too old to answer a C device.",
    [ITLS_FAULT_BAD_TOKEN] = "The token is mistyped or cut short.",
    [ITLS_FAULT_UNKNOWN_PSK] = "The service does not know the token.",
    [ITLS_FAULT_TOKEN_ENDED] = "The token has expired, or has been used or cancelled.",
    [ITLS_FAULT_OVERLOADED] = "The service has been asked too often. Try later.",
    [ITLS_FAULT_SERVICE_FAILED] = "The authority service has failed.",
    [ITLS_FAULT_NOT_SAVED] = "The new credential could not be saved.",
    [ITLS_FAULT_PEER_ALERT] = "The peer ended the connection with an alert.",
};

const char *explain(itls_fault fault) {
  return EXPLANATIONS[fault] != NULL ? EXPLANATIONS[fault] : "The connection failed.";
}
