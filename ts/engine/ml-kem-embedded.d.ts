/** The ML-KEM module, gzipped and in base64. The build writes ml-kem-embedded.js. */
export declare const gzippedModule: string;
