import * as pulumi from "@pulumi/pulumi";
import { buildStack } from "./components";

const config = new pulumi.Config("seedbed");

export const { shoots, kubeconfigs } = buildStack({
  seed: config.getObject("seed"),
  shoots: config.getObject("shoots"),
  credentials: config.getObject("credentials"),
});
