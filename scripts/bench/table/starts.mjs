// Each function's text is run in a new process or page, and resolves to its time.
export const COLD_STARTS = {
  ours: async (url, credentialFile) => {
    const start = performance.now();
    const { Endpoint, ItlsCredential } = await import(url);
    const credential = await ItlsCredential.import(credentialFile);
    Endpoint.client({ credential, peer: "gateway" }).takeOutput();
    return performance.now() - start;
  },
  peer: async (url) => {
    const start = performance.now();
    const { default: mcl } = await import(url);
    await mcl.init(mcl.BLS12_381);
    return performance.now() - start;
  },
};

export function coldRow({ ours, peer }) {
  const against = "`mcl-wasm`'s import and init";
  return { measure: "import to first hello, cold", unit: "ms", ours: ours.ms, peer: peer.ms, against };
}
