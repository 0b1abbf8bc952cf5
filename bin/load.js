const { existsSync } = require("node:fs");
const { join } = require("node:path");

const root = join(__dirname, "..");
const hasSources = existsSync(join(root, "components", "index.ts"));

/** Loads a module from the sources in a checkout, and from the build in an installed package. */
function load(path) {
  return hasSources ? require("./sources")(join(root, `${path}.ts`)) : require(join(root, "dist", `${path}.js`));
}

module.exports = Object.assign(load, { hasSources });
