import * as pulumi from "@pulumi/pulumi";
import { buildStack, stackConfigOf } from "./components";

// The SDK formats a stack trace for every promise that it makes, which would be half of this program's work.
if (!process.env.SEEDBED_STACK_TRACES) Error.stackTraceLimit = 0;
process.setSourceMapsEnabled(false);

export const { shoots, kubeconfigs } = buildStack(stackConfigOf(pulumi.runtime.allConfig()));
