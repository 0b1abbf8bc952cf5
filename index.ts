import * as pulumi from "@pulumi/pulumi";
import { runStack, stackConfigOf } from "./components";

export const main = () => runStack(stackConfigOf(pulumi.runtime.allConfig()));
