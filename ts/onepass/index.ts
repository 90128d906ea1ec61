export type { OpenedMessage, OpenedSegment, Origin, Sample } from "./opened.js";
export { createOpener, type Opener } from "./opener.js";
export type { OpenerOptions, SealerOptions } from "./options.js";
export { createSealer, type Sealer } from "./sealer.js";
export type { SegmentReader, SegmentReaderOptions } from "./segment-reader.js";
export type { SegmentWriter, SegmentWriterOptions } from "./segment-writer.js";
export type { StreamReport } from "./stream.js";
