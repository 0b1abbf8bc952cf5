/** What a larger `size` needs besides its control plane. Only warnings: a shoot may be large in objects and not in nodes. */
import { formatRange } from "../kubernetes/addresses";
import { SIZES } from "../kubernetes/sizes";
import { podEncapsulation } from "./core-addons";
import { nodeMasks } from "./networks";
import type { ShootRule } from "./rule";

export const sizeRule: ShootRule = function* (shoot, { warning }) {
  if (shoot.size === "small" || shoot.workerless) return;
  const { nodes } = SIZES[shoot.size];
  const meant = `size: ${shoot.size} is for ${nodes}`;
  for (const { range, mask, key } of nodeMasks(shoot)) {
    const fit = 2 ** (mask - range.prefix);
    if (fit < 1 || fit >= nodes) continue;
    const message = `${formatRange(range)} holds ${fit} nodes of /${mask} each, and ${meant}; choose a larger range or raise kubeControllerManager.${key} now, as neither can change later`;
    yield warning("networks.pods", message, "size", "workerless", `kubeControllerManager.${key}`);
  }
  if (podEncapsulation(shoot) && !shoot.addons.calico.typha.enabled) {
    const message = `is false, so each node's Calico watches all pods on the API server, and ${meant} nodes; set it to true`;
    yield warning("addons.calico.typha.enabled", message, "size", "workerless", "addons.networkPlugin");
  }
};
