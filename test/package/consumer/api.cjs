const { Authority, connect } = require("itls");
const { listen } = require("itls/node");

async function main() {
  const { exchange } = await import("./exchange.mjs");
  const isSameClass = (await import("itls")).Authority === Authority;
  console.log(JSON.stringify({ data: await exchange({ Authority, connect, listen }), isSameClass }));
}

main();
