// site.json says what else the page's server offers. As built it offers nothing; the demo serves its own.
export interface Demo {
  /** Paths on this origin. */
  readonly dashboard: string;
  readonly credential: string;
  /** Gives `{ peer, webSocket, webTransport }`. The last changes with the gateway's certificate. */
  readonly carriers: string;
  /** A message that the gateway answers. */
  readonly request: string;
}

export async function findDemo(): Promise<Demo | undefined> {
  try {
    return (await (await fetch("site.json")).json()).demo;
  } catch {
    // The page works without it.
    return undefined;
  }
}
