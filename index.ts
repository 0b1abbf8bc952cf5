import * as pulumi from "@pulumi/pulumi";
import { buildStack, stackConfigOf } from "./components";

export const { shoots, kubeconfigs } = buildStack(stackConfigOf(pulumi.runtime.allConfig()));
