const { runtime } = require("@pulumi/pulumi");
const { runStack, stackConfigOf } = require("seedbed");

module.exports = () => runStack(stackConfigOf(runtime.allConfig()));
