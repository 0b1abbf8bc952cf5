/** Starts today's API server on a fresh snapshot, and then the target's programs, as an upgrade would. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Finding } from "../../components/kubernetes/findings";
import { kubeconfigFor } from "../../components/kubernetes/kubeconfig";
import { listed } from "../../components/kubernetes/names";
import type { AnyObject } from "../../components/runtime/discovery";
import { samplesOf } from "../../components/runtime/metrics";
import { inScratch } from "../files";
import { freePorts, withPrivateEtcd } from "../private-etcd";
import { ANYONE, clearAlarms, unpack } from "../restore";
import { type ApiServer, withApiServer } from "./api-server";
import { type Conversion, convert } from "./import";
import type { Order, Program } from "./order";
import { onLoopback, StartFailure, whileRunning, withFlags } from "./process";
import { differences, survey } from "./survey";

/** The copy's nodes are dead, and these would act on that, or hold all objects in memory. */
const SWITCHED_OFF = ["nodelifecycle", "taint-eviction-controller", "podgc", "garbagecollector", "resourcequota"];
const WORKLOADS = ["deployments", "statefulsets", "daemonsets"];
const KUBELET_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kubelet-config";
const SETTLE_SECONDS = 120;

/** The order's own `apiServer` is the target's. */
export interface Rehearsal {
  readonly task: "rehearse";
  /** The target, as `1.34`. */
  readonly minor: string;
  readonly today: Program;
  readonly controllerManager: Program;
  readonly scheduler?: Program;
  /** For the snapshot of a kubeadm cluster, which the maker sends. */
  readonly imported?: Conversion & { readonly tokenHash: string };
}

export interface Rehearsed {
  readonly findings: readonly Finding[];
  readonly kinds: number;
  readonly objects: number;
  /** The KubeletConfiguration of a kubeadm cluster, in YAML. */
  readonly kubelet?: string;
}

export function rehearse(order: Order<Rehearsal>, snapshot: string, encryption: string): Promise<Rehearsed> {
  const { request, pair } = order;
  const findings: Finding[] = [];
  const unlessFailing = <T>(program: string, running: Promise<T>, name?: string) =>
    running.catch((error: unknown) => {
      if (!(error instanceof StartFailure)) throw error;
      findings.push({ message: `${program} does not start: ${error.message}`, name });
      return undefined;
    });
  return inScratch(async (scratch) => {
    const folder = join(scratch, "data");
    await unpack(snapshot, { folder, member: ANYONE });
    return withPrivateEtcd(folder, async (etcd) => {
      await (request.imported ? convert(etcd, request.imported) : clearAlarms(etcd));
      const asToday = withApiServer(etcd, { apiServer: request.today, pair, encryption }, (api) => survey(api));
      const today = await unlessFailing(
        "nothing is compared, since today's kube-apiserver",
        asToday,
        "rehearsal/uncompared",
      );
      const asTarget = withApiServer(etcd, { ...order, encryption }, async (api) => {
        const target = await survey(api, today);
        findings.push(
          ...(today ? differences(today, target, request.minor) : []),
          ...(await alphaGates(order.apiServer, api)),
        );
        const { controllerManager, scheduler } = request;
        const [restarts = []] = await Promise.all([
          unlessFailing("kube-controller-manager", restartsUnder(controllerManager, api)),
          scheduler &&
            unlessFailing(
              "kube-scheduler",
              beside(api, scheduler, "/readyz", /ok/, async () => undefined),
            ),
        ]);
        findings.push(...restarts);
        const config = request.imported && (await api.rest.get<{ data?: { kubelet?: string } }>(KUBELET_CONFIG));
        return { kinds: [...target.kinds.values()], kubelet: config?.data?.kubelet };
      });
      const { kinds = [], kubelet } = (await unlessFailing("kube-apiserver", asTarget)) ?? {};
      const objects = kinds.reduce((sum, kind) => sum + kind.objects.size, 0);
      return { findings, kinds: kinds.length, objects, kubelet };
    });
  });
}

/** Kubernetes only logs a warning. */
async function alphaGates({ args }: Program, { rest }: ApiServer): Promise<Finding[]> {
  if (!args.some((argument) => argument.startsWith("--emulated-version="))) return [];
  const given = args
    .filter((argument) => argument.startsWith("--feature-gates="))
    .join(",")
    .split(/[=,]/);
  return samplesOf(await rest.text("/metrics"), "kubernetes_feature_enabled")
    .filter(({ labels: { stage, name = "" }, value }) => stage === "ALPHA" && value === 1 && given.includes(name))
    .map(({ labels: { name } }) => ({
      message: `the feature gate ${name} is alpha, which is unsupported with emulatedVersion; remove one of them`,
    }));
}

/** Runs a client of the API server, once its health check has an answer that matches. */
async function beside<T>(
  api: ApiServer,
  program: Program,
  check: string,
  healthy: RegExp,
  work: () => Promise<T>,
): Promise<T> {
  const [port = 0] = await freePorts(1);
  const cluster = { server: `https://127.0.0.1:${api.port}`, "insecure-skip-tls-verify": true };
  const kubeconfig = "/copy/kubeconfig";
  const flags = {
    kubeconfig,
    "authentication-kubeconfig": kubeconfig,
    "authorization-kubeconfig": kubeconfig,
    "bind-address": "127.0.0.1",
    "secure-port": port,
    "leader-elect": false,
    "kube-api-qps": 500,
    "kube-api-burst": 500,
  };
  const own = withFlags(program, flags, {
    [kubeconfig]: JSON.stringify(kubeconfigFor("copy", cluster, { token: api.token })),
  });
  const isHealthy = async () => {
    const answer = await onLoopback(port, api.token).text(check);
    if (!healthy.test(answer)) throw new Error(`${check} answers ${answer}`);
  };
  return whileRunning(own, isHealthy, work);
}

interface Workload extends AnyObject {
  readonly status?: {
    observedGeneration?: number;
    updateRevision?: string;
    currentNumberScheduled?: number;
    updatedNumberScheduled?: number;
  };
}

const isSettled = ({ metadata, status }: Workload) => metadata.generation === status?.observedGeneration;
const nameOf = ({ metadata }: Workload) => `${metadata.namespace}/${metadata.name}`;

/** Whether its pods now count as old. A new ControllerRevision would not tell: 1.34 makes one for each DaemonSet, and restarts nothing. */
function hasBegunAnew(before: Workload, after: Workload): boolean {
  const revisionOf = ({ metadata, status }: Workload) =>
    status?.updateRevision ?? metadata.annotations?.["deployment.kubernetes.io/revision"];
  const outdated = ({ status }: Workload) =>
    (status?.currentNumberScheduled ?? 0) - (status?.updatedNumberScheduled ?? 0);
  return revisionOf(before) !== revisionOf(after) || outdated(after) > outdated(before);
}

async function restartsUnder(manager: Program, api: ApiServer): Promise<Finding[]> {
  const all = async () => {
    const lists = WORKLOADS.map(async (resource) =>
      (await api.rest.list<Workload>(`/apis/apps/v1/${resource}`)).map((one) => ({ ...one, kind: resource })),
    );
    return (await Promise.all(lists)).flat();
  };
  const before = new Map<string | undefined, Workload>();
  for (const workload of (await all()).filter((one) => isSettled(one) && !one.metadata.deletionTimestamp)) {
    const { uid, namespace, name } = workload.metadata;
    before.set(uid, workload);
    // So that it shows when its controller has looked at it.
    const path = `/apis/apps/v1/namespaces/${namespace}/${workload.kind}/${name}/status`;
    await api.rest.send("PATCH", path, { status: { observedGeneration: 0 } });
  }
  // The first word on a controller counts. An outside authorizer could not be asked about their service accounts.
  const args = [`--controllers=${SWITCHED_OFF.map((name) => `-${name}`).join(",")}`, ...manager.args];
  const program = withFlags({ ...manager, args }, { "use-service-account-credentials": false });
  // Its health check names the controllers once all have started.
  const after = await beside(api, program, "/healthz?verbose", /controller/, async () => {
    for (const began = Date.now(); ; await sleep(300)) {
      const watched = (await all()).filter(({ metadata }) => before.has(metadata.uid));
      if (watched.every(isSettled) || Date.now() - began > SETTLE_SECONDS * 1000) return watched;
    }
  });
  const restarted = after.filter((one) => hasBegunAnew(before.get(one.metadata.uid) as Workload, one));
  const unseen = listed(after.filter((one) => !isSettled(one)).map(nameOf));
  return [
    ...[...new Set(restarted.map(({ kind }) => kind))].map((kind) => ({
      name: `restart/${kind}`,
      message: `the controllers would restart the pods of ${listed(restarted.filter((one) => one.kind === kind).map(nameOf))}`,
    })),
    ...(unseen
      ? [{ message: `the controllers did not get to ${unseen}, so a restart there would not show`, isWarning: true }]
      : []),
  ];
}
