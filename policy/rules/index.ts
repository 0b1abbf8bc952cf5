import type { Rule } from "../rule";
import * as access from "./access";
import * as audit from "./audit";
import * as controlPlane from "./control-plane";
import * as images from "./images";
import * as operations from "./operations";
import * as pods from "./pods";
import * as production from "./production";
import * as secrets from "./secrets";

/** Those files export rules and nothing else. */
export const RULES: readonly Rule[] = [
  images,
  pods,
  secrets,
  controlPlane,
  audit,
  access,
  production,
  operations,
].flatMap((file) => Object.values(file));
