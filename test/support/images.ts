import { sandbox } from "./stack";

/** Loads the control plane's images of a Kubernetes version into the sandbox. */
export function loadVersion(version, ...more) {
  return sandbox(
    "images",
    ...["kubeAPIServer", "kubeControllerManager", "kubeScheduler", "konnectivityServer", ...more].map(
      (name) => `${name}@${version}`,
    ),
  );
}
