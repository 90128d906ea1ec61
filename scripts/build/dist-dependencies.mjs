// The CommonJS packages that the library itself uses are bundled into dist/. Left to an application's bundler,
// their require() of Node's modules throws in an ES module, and Next.js replaces the optional `bufferutil` of `ws`
// with an empty one. Jest under jsdom would be given the stub that `ws` has for browsers.
import { createRequire, isBuiltin } from "node:module";
import { fileURLToPath } from "node:url";

export const BUNDLED = ["ws", "prom-client", "mqtt-packet"];

const MASK = fileURLToPath(new URL("../../ts/transports/websocket/mask.ts", import.meta.url));

/** `ws` then looks for only one of its optional native addons, `bufferutil`, and is given MASK for it. */
export const DEFINITIONS = {
  "process.env.WS_NO_BUFFER_UTIL": "false",
  "process.env.WS_NO_UTF_8_VALIDATE": "true",
};

/** An esbuild plugin. It resolves those packages as Node would, and their built-in modules at run time. */
export const asInNode = {
  name: "as-in-node",
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, kind, importer }) => {
      if (kind !== "require-call")
        return BUNDLED.includes(path) ? { path: fileURLToPath(import.meta.resolve(path)) } : undefined;
      if (path === "bufferutil") return { path: MASK };
      return isBuiltin(path)
        ? { path: path.replace(/^node:/, ""), namespace: "builtin" }
        : { path: createRequire(importer).resolve(path) };
    });
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("node:${path}");`,
    }));
  },
};
