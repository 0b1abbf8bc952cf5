import * as pulumi from "@pulumi/pulumi";
import { buildStack, stackConfigOf } from "./components";

// The SDK formats a stack trace for every promise that it makes, and both Node's mapping to the sources and its own are slow.
process.setSourceMapsEnabled(false);
Reflect.deleteProperty(Error, "prepareStackTrace");

export const { shoots, kubeconfigs } = buildStack(stackConfigOf(pulumi.runtime.allConfig()));
