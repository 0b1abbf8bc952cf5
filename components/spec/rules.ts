import { cloudRules } from "./cloud";
import { controlPlaneRules } from "./control-plane-rules";
import { coreAddonRules } from "./core-addons";
import { endpointRules } from "./endpoint";
import { etcdRules } from "./etcd";
import { loginRules } from "./login-rules";
import { neededPartRules } from "./needed-parts";
import { networkRules } from "./networks";
import { optionalAddonRules } from "./optional-addons";
import { podSecurityRule } from "./pod-security";
import { rotationRule } from "./rotation";
import type { ShootRule } from "./rule";
import { sharedEndpointRules } from "./shared-endpoint";
import { shootRules } from "./shoot-rules";
import { sizeRule } from "./size";
import { upgradeRules } from "./upgrade";
import { workerRules } from "./workers";

export const RULES: readonly ShootRule[] = [
  ...shootRules,
  ...upgradeRules,
  ...networkRules,
  ...endpointRules,
  ...sharedEndpointRules,
  ...controlPlaneRules,
  ...loginRules,
  ...neededPartRules,
  podSecurityRule,
  rotationRule,
  ...etcdRules,
  ...coreAddonRules,
  ...optionalAddonRules,
  ...cloudRules,
  ...workerRules,
  sizeRule,
];
