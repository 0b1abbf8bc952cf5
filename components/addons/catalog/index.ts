import { certManager } from "./cert-manager";
import { dashboard } from "./dashboard";
import { gateway } from "./gateway";
import { headlamp } from "./headlamp";
import { kube2iam } from "./kube2iam";
import { nginxIngress } from "./nginx-ingress";

/** The optional addons. Each runs pods. cert-manager follows the gateway, whose chart brings the Gateway API. */
export const ADDONS = [gateway, nginxIngress, certManager, headlamp, dashboard, kube2iam] as const;
