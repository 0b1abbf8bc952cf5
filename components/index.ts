export { CoreAddons, type CoreAddonsArgs, type NodeEndpoint } from "./addons/core";
export { OptionalAddons, type OptionalAddonsArgs } from "./addons/optional";
export { StorageClasses, type StorageClassesArgs } from "./addons/storage/classes";
export { validateStack as parseStack } from "./config";
export { KubeControllerManager } from "./control-plane/controller-manager";
export type { ControllerManagerSecrets, KubeControllerManagerArgs } from "./control-plane/controller-manager";
export {
  type ControllerManagerCommandArgs,
  kubeControllerManagerCommand,
} from "./control-plane/controller-manager/command";
export { machineControllerArgs, type MachineControllerSettings } from "./machines/arguments";
export { MachineController, type MachineControllerArgs } from "./machines/controller";
export { Reconciler, type ReconcilerArgs } from "./reconciler";
export { Seed, type SeedArgs } from "./seed/seed";
export { SeedSystem, type SeedSystemArgs } from "./seed/system";
export { Shoot } from "./shoot";
export type { ShootArgs } from "./shoot-args";
export type { StackConfig, StackSpec } from "./spec/parse";
export { formatProblem, type Problem, SpecError } from "./spec/problems";
export { stackConfigOf } from "./spec/stack-config";
export { buildStack, runStack, type StackOutputs } from "./stack";
