/** The WebAssembly module, gzipped and in base64. The build writes embedded.js. */
export declare const gzippedModule: string;
