import * as entries from "../../namespaces.mjs";
import tour from "../../tour.cjs";

export const dynamic = "force-dynamic";

export async function GET() {
  return Response.json(await tour(entries));
}
