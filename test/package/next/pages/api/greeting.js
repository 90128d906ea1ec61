import { visit } from "../../visit.js";

export default async function greeting(_request, response) {
  response.send(await visit());
}
