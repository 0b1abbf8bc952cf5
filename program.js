// Pulumi runs a program in the folder of its entry point, and relative paths in the config start there.
module.exports = require("./bin/sources")(require.resolve("./index.ts")).main;
