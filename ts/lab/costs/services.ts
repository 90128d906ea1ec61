// What a configuration can give, and what it means to go without.
export const SERVICES = {
  "client-authentication": {
    title: "Client authentication",
    gives: "The gateway knows who the client is.",
    without: "The client is anonymous.",
  },
  "forward-secrecy": {
    title: "Forward secrecy",
    gives: "A long-term key, stolen later, opens nothing that was recorded.",
    without: "A long-term key, stolen later, opens recorded data.",
  },
  "client-forward-secrecy": {
    title: "Client's forward secrecy",
    gives: "At least the client's key, stolen later, opens nothing that was recorded.",
    without: "The client's key, stolen later, opens what it has sent.",
  },
  "replay-protection": {
    title: "Replay protection",
    gives: "A recorded message is not delivered again.",
    without: "Recorded early data is delivered again after a day, or once the gateway's store is lost.",
  },
  "full-strength": {
    title: "Full strength",
    gives: "No 8-byte tag, and no RSA key under 3,072 bits.",
    without: "Its tags have 8 bytes, or its RSA keys 2,048 bits.",
  },
  "no-key-table": {
    title: "No table of keys",
    gives: "A client can be added without giving the gateway a secret for it.",
    without: "The gateway holds every client's secret, and whoever reads them can be any client.",
  },
  "early-data": {
    title: "0-RTT on reconnects",
    gives: "A returning client's request goes in its first flight.",
    without: "A request always waits for the handshake.",
  },
  "first-contact": {
    title: "0-RTT from the start",
    gives: "So does the request of a client that has never connected.",
    without: "A client's first request waits for the handshake.",
  },
  "no-client-state": {
    title: "No client state",
    gives: "The client keeps nothing between connections.",
    without: "The client keeps state between connections. If its process ends, give it a store that lasts.",
  },
  "hidden-client": {
    title: "Hidden client",
    gives: "An eavesdropper does not see who the client is.",
    without: "The client's name or PSK identity travels in the clear.",
  },
  "post-quantum": {
    title: "Post-quantum secrecy",
    gives: "A quantum computer, built later, opens nothing that was recorded.",
    without: "A quantum computer, built later, opens recorded data.",
  },
  "standard-tls": {
    title: "Standard TLS",
    gives: "The other end can be another TLS 1.3 library.",
    without: "Both ends must speak this package's protocol.",
  },
} as const;

export type Service = keyof typeof SERVICES;

export const SERVICE_IDS = /* @__PURE__ */ Object.keys(SERVICES) as Service[];

/** Needed unless they are waived. */
export const USUAL_SERVICES: readonly Service[] = [
  "client-authentication",
  "forward-secrecy",
  "replay-protection",
  "full-strength",
];

/** How messages travel: on a reliable stream, in datagrams that may be lost, or with no reply at all. */
export const DELIVERIES = ["stream", "datagrams", "one-way"] as const;

export type Delivery = (typeof DELIVERIES)[number];
