// Pulumi.yaml preloads this, so that Pulumi can `require` index.ts.
require("./late");

// The SDK formats the stack of an empty error for every promise, and stores one with every resource. That is slow, and
// positions in a bundle tell nobody anything. Real errors keep theirs.
Error.prepareStackTrace = (error, frames) => [String(error), ...(error.message ? frames : [])].join("\n    at ");

require.extensions[".ts"] = (loaded, filename) => {
  loaded.exports = require("./sources")(filename);
};
