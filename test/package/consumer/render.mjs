// A server that renders a page: it gets the browser entry, and has none of a browser's globals.
for (const name of [
  "window",
  "document",
  "indexedDB",
  "WebSocket",
  "WebTransport",
  "navigator",
  "location",
]) {
  Object.defineProperty(globalThis, name, {
    get() {
      throw new Error(`${name} was touched`);
    },
  });
}
const { connect, listen, IndexedDbStore } = await import("itls");
new IndexedDbStore();
console.log(JSON.stringify({ connect: typeof connect, listen: typeof listen }));
