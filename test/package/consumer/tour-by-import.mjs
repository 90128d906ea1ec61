import * as entries from "./namespaces.mjs";
import tour from "./tour.cjs";

tour(entries).then((results) => console.log(JSON.stringify(results)));
