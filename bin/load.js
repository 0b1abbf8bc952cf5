const { existsSync } = require("node:fs");
const { join } = require("node:path");

const root = join(__dirname, "..");
const hasSources = existsSync(join(root, "components", "index.ts"));

/** Loads a module from the sources in a checkout, so that nothing is ever stale, and from the build in an installed package. */
function load(path) {
  if (!hasSources) return require(join(root, "dist", `${path}.js`));
  require("tsx/cjs");
  return require(join(root, `${path}.ts`));
}

module.exports = Object.assign(load, { hasSources });
