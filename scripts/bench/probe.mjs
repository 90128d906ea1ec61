/** Starts build/itls-probe.wasm from its bytes, in Node or in a page. scripts/bench/probe.c has its exports. */
export async function startProbe(bytes) {
  const refuse = () => {
    throw new Error("the probe called its host");
  };
  const { instance } = await WebAssembly.instantiate(bytes, { itls: new Proxy({}, { get: () => refuse }) });
  const { exports } = instance;
  exports._initialize();
  if (exports.itls_init() !== 0) throw new Error("the probe did not start");
  /** Takes 64 bytes, from which the secret scalar is reduced. */
  function set(input) {
    new Uint8Array(exports.memory.buffer).set(input, exports.probe_input());
    exports.probe_set();
  }
  set(crypto.getRandomValues(new Uint8Array(64)));
  exports.probe_set_points();
  return { ...exports, set };
}
