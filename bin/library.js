// Pulumi starts a package by requiring its folder, and would try to derive a schema from any classes that it found here.
const isPlugin = /cmd[\\/]run-plugin[\\/]/.test(module.parent?.filename ?? "");
const serve = () => require("./load")("provider/index").serve(require("../schema/pulumi.json"));

if (isPlugin) module.exports = serve;
else if (require("./load").hasSources) module.exports = require("./load")("components/index");
// Spelled out so that Node finds the names for `import { Shoot } from "seedbed"`.
else module.exports = require("../dist/components/index.js");
