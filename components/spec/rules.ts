import { cloudRules } from "./cloud";
import { controlPlaneRules } from "./control-plane-rules";
import { coreAddonRules } from "./core-addons";
import { endpointRules } from "./endpoint";
import { etcdRules } from "./etcd";
import { networkRules } from "./networks";
import { optionalAddonRules } from "./optional-addons";
import { rotationRule } from "./rotation";
import type { ShootRule } from "./rule";
import { shootRules } from "./shoot-rules";
import { workerRules } from "./workers";

export const RULES: readonly ShootRule[] = [
  ...shootRules,
  ...networkRules,
  ...endpointRules,
  ...controlPlaneRules,
  rotationRule,
  ...etcdRules,
  ...coreAddonRules,
  ...optionalAddonRules,
  ...cloudRules,
  ...workerRules,
];
