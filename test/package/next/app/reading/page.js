import Live from "../../live.js";
import { visit } from "../../visit.js";

export const dynamic = "force-dynamic";

export default async function Page() {
  return <Live url={process.env.GATEWAY} file={process.env.DEVICE_KEY} greeting={await visit()} />;
}
