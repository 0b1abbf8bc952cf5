/**
 * The API server reaches webhooks through the tunnel, so one that fails closed would refuse the tunnel's own agents for
 * ever. Until those run, such webhooks skip Seedbed's requests, and what Kubernetes does for the agents.
 */
import type { V1MutatingWebhook } from "@kubernetes/client-node";
import type { Facts } from "../../guards/facts";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import { TUNNEL } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { failOn, waitUntil } from "../../runtime/wait";

const KINDS = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] as const;
const AGENTS = { namespace: "kube-system", name: "konnectivity-agent" };

const IS_SEEDBED = `request.userInfo.username in ['seedbed:admin', '${TUNNEL.serverUser}']`;
const IS_KUBERNETES = "request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:kube-system:)')";
const EXEMPTION = {
  name: "seedbed.io/until-the-tunnel-is-up",
  expression: `!(${IS_SEEDBED} || ${IS_KUBERNETES} && has(request.namespace) && request.namespace == 'kube-system')`,
};

async function setExemption(api: KubeApi, isExempt: boolean): Promise<void> {
  for (const kind of KINDS) {
    for (const { metadata = {}, webhooks = [] } of await api.list(kind)) {
      const changed = (webhooks as V1MutatingWebhook[]).map((webhook) => {
        const own = (webhook.matchConditions ?? []).filter(({ name }) => name !== EXEMPTION.name);
        const conditions =
          isExempt && webhook.failurePolicy !== "Ignore" && webhook.clientConfig.service ? [...own, EXEMPTION] : own;
        return { ...webhook, matchConditions: conditions.length > 0 ? conditions : undefined };
      });
      if (JSON.stringify(changed).includes(EXEMPTION.name) !== JSON.stringify(webhooks).includes(EXEMPTION.name))
        await api.patch(kind, metadata, { metadata: { resourceVersion: metadata.resourceVersion }, webhooks: changed });
    }
  }
}

/** Its own controller may be writing a webhook's CA at the same time. */
async function persist(api: KubeApi, isExempt: boolean): Promise<void> {
  failOn(await waitUntil(30, async () => void (await setExemption(api, isExempt))));
}

const isDue = ({ recorded, spec }: Facts) => recorded?.imported !== undefined && !spec.workerless;

export function exempting(shoot: Facts): Operation {
  const does = isDue(shoot) && "lets the tunnel's agents past the webhooks that fail closed";
  return { name: "exempt-tunnel", subject: "begin", field: "etcd.import", does, run: (api) => persist(api, true) };
}

export function endingExemption(shoot: Facts & { readonly hosting: Hosting }): Operation {
  async function run(api: KubeApi): Promise<void> {
    const missing = await waitUntil(rolloutSeconds(shoot.hosting), async () =>
      (await api.get("Deployment", AGENTS))?.status?.readyReplicas ? undefined : "no agent is ready",
    );
    failOn(
      missing,
      (reason) =>
        `the tunnel does not come up (${reason}); check that the nodes reach the endpoint on port ${shoot.spec.endpoint.tunnelPort}`,
    );
    await persist(api, false);
  }
  return {
    name: "exempt-tunnel",
    subject: "end",
    field: "etcd.import",
    does: isDue(shoot) && "waits for the tunnel, and puts the webhooks back",
    run,
  };
}
