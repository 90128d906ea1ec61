require("./tour.cjs")(require("./namespaces.cjs")).then((results) => console.log(JSON.stringify(results)));
