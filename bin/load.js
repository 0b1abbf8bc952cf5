const { existsSync } = require("node:fs");
const { join } = require("node:path");

const root = join(__dirname, "..");

/** Loads a module from the sources in a checkout, so that nothing is ever stale, and from the build in an installed package. */
module.exports = function load(path) {
  if (!existsSync(join(root, `${path}.ts`))) return require(join(root, "dist", `${path}.js`));
  require("tsx/cjs");
  return require(join(root, `${path}.ts`));
};
