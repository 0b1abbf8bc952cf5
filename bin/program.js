// Pulumi.yaml preloads this, so that Pulumi can `require` index.ts.
require.extensions[".ts"] = (loaded, filename) => {
  loaded.exports = require("./sources")(filename);
};
