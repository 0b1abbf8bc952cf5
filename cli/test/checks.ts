/** What `seedbed test` tries. Pods report by their exit status, so a broken tunnel fails only the checks that need it. */
import type { V1Pod } from "@kubernetes/client-node";
import { execute } from "../../components/runtime/port-forward";
import { messageOf } from "../../components/runtime/rest";
import { failOn, waitUntil } from "../../components/runtime/wait";
import { DEFAULT_CLASS } from "../../components/spec/cloud";
import type { ShootSpec } from "../../components/spec/shoot";
import type { Workspace } from "./workspace";

const HTTP = 8080;
const GREETING = "seedbed-test";
/** For rules to reach every node. */
const SETTLE_SECONDS = 15;

const SERVER = `echo ${GREETING} | tee /data/index.html
exec httpd -f -p ${HTTP} -h /data`;

/** `$UNTIL` is true, or false for a way that must close. */
const probe = (command: string) => `end=$(($(date +%s) + ${SETTLE_SECONDS}))
while :; do
  if timeout 3 ${command} >/data/out 2>&1; then result=true; else result=false; fi
  [ $result = "$UNTIL" ] && exit 0
  [ "$(date +%s)" -ge $end ] && { tail -n 1 /data/out | grep -vx Terminated || echo "no answer"; exit 1; }
  sleep 1
done`;

/** Thrown by a check that has nothing to try. */
export class Skipped extends Error {}

export interface Context {
  readonly space: Workspace;
  readonly spec: ShootSpec;
  /** One or two that are ready. */
  readonly nodes: readonly string[];
  /** On the first node. */
  readonly server: V1Pod;
}

export interface Check {
  readonly name: string;
  /** If it fails. */
  readonly cause: string;
  run(context: Context): Promise<void>;
}

export function startServer(space: Workspace, name: string, node?: string): Promise<V1Pod> {
  return space.run({ name, node, script: SERVER, readyWhen: `wget -qO- http://localhost:${HTTP}` });
}

const urlOf = (address = "") => `http://${address.includes(":") ? `[${address}]` : address}:${HTTP}`;

async function fetches({ space }: Context, name: string, node: string | undefined, address?: string, until = true) {
  await space.run({
    name,
    node,
    script: probe('wget -qO- "$URL"'),
    env: { URL: urlOf(address), UNTIL: String(until) },
  });
}

function addService({ api, namespace }: Workspace, name: string, type = "ClusterIP") {
  const spec = { type, selector: { app: "server" }, ports: [{ port: HTTP }] };
  return api.create("Service", { metadata: { namespace, name }, spec });
}

const TUNNEL =
  "the API server does not reach the node through the tunnel; see the konnectivity agents in kube-system, and that nodes reach the endpoint's tunnel port";

export const CHECKS: readonly Check[] = [
  {
    name: "DNS",
    cause: "CoreDNS has no ready pod, or pods cannot reach its Service; see `seedbed status`",
    async run({ space, spec, nodes }) {
      const env = { NAME: `kubernetes.default.svc.${spec.clusterDomain}.`, UNTIL: "true" };
      await space.run({ name: "dns", node: nodes.at(-1), script: probe('nslookup "$NAME"'), env });
    },
  },
  {
    name: "pod to pod",
    cause:
      "the network plugin does not carry traffic between nodes; check its pods, and that the nodes' firewalls admit its protocol",
    async run(context) {
      if (context.nodes.length < 2) throw new Skipped("it needs two nodes");
      await fetches(context, "across", context.nodes[1], context.server.status?.podIP);
    },
  },
  {
    name: "Service",
    cause: "kube-proxy, or what takes its place, does not program the node; check its pod's log",
    async run(context) {
      await fetches(context, "service", context.nodes[0], (await addService(context.space, "server")).spec?.clusterIP);
    },
  },
  {
    name: "NetworkPolicy",
    cause: "the network plugin does not enforce policies, so they protect nothing; check its pods",
    async run(context) {
      const { space, spec, nodes } = context;
      const { api, namespace } = space;
      const address = (await startServer(space, "closed", nodes[0])).status?.podIP;
      await fetches(context, "before-policy", nodes[0], address).catch(() => {
        throw new Skipped("pods do not reach each other even without a policy");
      });
      const policy = { podSelector: { matchLabels: { app: "closed" } }, policyTypes: ["Ingress"] };
      await api.create("NetworkPolicy", { metadata: { namespace, name: "closed" }, spec: policy });
      await fetches(context, "after-policy", nodes[0], address, false).catch(async () => {
        const others = (await api.list("NetworkPolicy")).filter(
          ({ metadata }) => !/^(kube-system$|seedbed-test-)/.test(metadata?.namespace ?? ""),
        );
        if (spec.addons.networkPlugin === "none" && others.length === 0)
          throw new Skipped("your own network plugin enforces none, and the shoot has none");
        throw new Error("a pod that a policy closes still answers");
      });
    },
  },
  {
    name: "logs",
    cause: TUNNEL,
    async run({ space: { api }, server }) {
      failOn(
        await waitUntil(SETTLE_SECONDS, async () =>
          (await api.log(server.metadata ?? {}, { tailLines: 50 })).includes(GREETING) ? undefined : "the log is empty",
        ),
      );
    },
  },
  {
    name: "exec",
    cause: TUNNEL,
    async run({ space: { api }, server }) {
      const output = () => execute(api.rest.login, server.metadata ?? {}, ["cat", "/data/index.html"]);
      failOn(
        await waitUntil(SETTLE_SECONDS, async () =>
          (await output()).includes(GREETING) ? undefined : "the command printed nothing",
        ),
      );
    },
  },
  {
    name: "top",
    cause: "metrics-server has no ready pod, or cannot reach or verify the kubelet; check its log",
    async run({ space, spec, nodes }) {
      if (!spec.addons.metricsServer.enabled) throw new Skipped("addons.metricsServer is off");
      failOn(
        await waitUntil(
          space.seconds,
          async () => void (await space.api.rest.text(`/apis/metrics.k8s.io/v1beta1/nodes/${nodes[0]}`)),
        ),
      );
    },
  },
  {
    name: "webhook",
    cause: TUNNEL,
    /**
     * The pod speaks no TLS, and the API server's complaint about just that proves the way. So no image with a TLS server is needed.
     * httpd takes the ClientHello for a bad request. A server that spoke first would not do: the tunnel drops what overtakes the dial.
     */
    async run({ space }) {
      const { api, namespace, owner } = space;
      await addService(space, "webhook");
      const webhook = {
        name: "test.seedbed.io",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 5,
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
        objectSelector: { matchLabels: { app: "webhook" } },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }],
        clientConfig: { service: { namespace, name: "webhook", port: HTTP } },
      };
      await api.create("ValidatingWebhookConfiguration", {
        metadata: { name: namespace, ownerReferences: [owner] },
        webhooks: [webhook],
      });
      const metadata = { namespace, name: "probe", labels: { app: "webhook" } };
      const missing = await waitUntil(SETTLE_SECONDS, async () => {
        const answer = await api
          .create("ConfigMap", { metadata }, { dryRun: "All" })
          .then(() => "it is not called", messageOf);
        return /HTTP response to HTTPS client|not look like a TLS handshake/.test(answer) ? undefined : answer;
      });
      await api.delete("ValidatingWebhookConfiguration", { name: namespace });
      failOn(missing);
    },
  },
  {
    name: "volume",
    cause: "the storage driver makes or attaches no disk; check its pods and its credential",
    async run({ space }) {
      const { api, namespace } = space;
      if (!(await api.list("StorageClass")).some(({ metadata }) => metadata?.annotations?.[DEFAULT_CLASS] === "true"))
        throw new Skipped("the shoot has no default StorageClass");
      const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
      await api.create("PersistentVolumeClaim", { metadata: { namespace, name: "disk" }, spec });
      await space.run({
        name: "volume",
        claim: "disk",
        script: "echo x >/data/.seedbed-test && sync && rm /data/.seedbed-test",
      });
    },
  },
  {
    name: "load balancer",
    cause: "the cloud's controller makes none; check its log on the seed, its credential and the cloud's quota",
    async run({ space, spec }) {
      const { api, namespace } = space;
      const hasOthers = (await api.list("Service")).some(({ status }) => status?.loadBalancer?.ingress?.length);
      if (spec.cloud.provider === "none" && !hasOthers)
        throw new Skipped("the shoot has no cloud, and no Service has one");
      await addService(space, "balanced", "LoadBalancer");
      const missing = await waitUntil(space.seconds, async () =>
        (await api.require("Service", { namespace, name: "balanced" })).status?.loadBalancer?.ingress?.length
          ? undefined
          : "it got no address",
      );
      failOn(missing && missing + (await space.lastWarning("balanced")));
    },
  },
];
