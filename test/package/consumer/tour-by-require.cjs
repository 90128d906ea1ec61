require("./tour.cjs")(require("./entries.cjs")).then((results) => console.log(JSON.stringify(results)));
