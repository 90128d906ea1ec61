/** The certificate module, gzipped and in base64. The build writes certificates-embedded.js. */
export declare const gzippedModule: string;
