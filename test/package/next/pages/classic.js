import { visit } from "../visit.js";

export { default } from "../live.js";

export async function getServerSideProps() {
  return { props: { url: process.env.GATEWAY, file: process.env.DEVICE_KEY, greeting: await visit() } };
}
