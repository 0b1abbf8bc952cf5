const { existsSync } = require("node:fs");
const { join } = require("node:path");

const root = join(__dirname, "..");
const has = (...path) => existsSync(join(root, ...path));
// Only a checkout has tsconfig.json. A package that was installed from git without its scripts has no build.
const hasSources = has("components", "index.ts") && (has("tsconfig.json") || !has("dist"));

/** Loads a module from the sources in a checkout, and from the build in an installed package that has one. */
function load(path) {
  return hasSources ? require("./sources")(join(root, `${path}.ts`)) : require(join(root, "dist", `${path}.js`));
}

module.exports = Object.assign(load, { hasSources });
