require("../bin/load")("policy/pack").servePack();
