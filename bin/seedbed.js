#!/usr/bin/env node
const load = require("./load");

// Only a checkout knows which version of the SDK it has.
if (load.hasSources) require("./late");
load("cli/main");
