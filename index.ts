import * as pulumi from "@pulumi/pulumi";
import { buildStack, stackConfigOf } from "./components";

// The SDK formats a stack trace for every promise that it makes, and mapping those to the sources is slow.
process.setSourceMapsEnabled(false);

export const { shoots, kubeconfigs } = buildStack(stackConfigOf(pulumi.runtime.allConfig()));
