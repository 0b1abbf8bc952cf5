// The second form is spelled out so that Node finds the names for `import { Shoot } from "seedbed"`.
if (require("./load").hasSources) module.exports = require("./load")("components/index");
else module.exports = require("../dist/components/index.js");
