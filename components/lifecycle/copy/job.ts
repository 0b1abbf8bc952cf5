/** The job of a copy: the agent's pod, with programs of Kubernetes lent to it. docs/architecture.md describes copies. */
import { randomBytes } from "node:crypto";
import type { V1Container, V1Deployment, V1JobSpec, V1PodSpec } from "@kubernetes/client-node";
import { type Order, ORDER_FOLDER, type Program } from "../../../agent/copy/order";
import { flagNameOf } from "../../../agent/copy/process";
import { TOOLS } from "../../kubernetes/etcd";
import { createAuthority } from "../../pki/certificates";
import type { KubeApi } from "../../runtime/api";
import { Job } from "../../runtime/job";
import { agentProgram } from "../backup/agent";

/** The longest that a copy lives, even while its maker does. */
const LIFE_SECONDS = 8 * 3600;

/** A program, with the image that has it. Here `binary` is its path in that image. */
export interface ImagedProgram extends Program {
  readonly image: string;
}

/** The first container of a Deployment, without its files. */
export function programIn({ spec }: V1Deployment): ImagedProgram {
  const [{ image = "", command = [], args = [] } = {}] = spec?.template.spec?.containers ?? [];
  return programOf(image, [...command, ...args]);
}

/** `command` is as a pod's spec has it, where a `$` is doubled. */
export function programOf(image: string, command: readonly string[]): ImagedProgram {
  const [binary = "", ...args] = command.map((word) => word.replaceAll("$$", "$"));
  return { image, binary, args };
}

/** The flags that decide which kinds and fields an API server shows. */
const SHAPING =
  /^(feature-gates|runtime-config.*|emulat.*|service-(cluster-ip|node-port)-range|service-account-issuer)$/;
const READ_BY_ONE = [
  "--anonymous-auth=false",
  "--authorization-mode=AlwaysAllow",
  "--enable-priority-and-fairness=false",
  "--allow-privileged=true",
];

/** An API server without the shoot's logins and admission settings. */
export function plainServer({ image, binary, args }: ImagedProgram): ImagedProgram {
  return { image, binary, args: [...args.filter((argument) => SHAPING.test(flagNameOf(argument))), ...READ_BY_ONE] };
}

export class CopyPod {
  private readonly pod: V1PodSpec;
  private readonly container: V1Container;

  /** `spec` is a job of the agent, which this changes. */
  constructor(private readonly spec: V1JobSpec) {
    this.pod = spec.template.spec as V1PodSpec;
    this.container = this.pod.containers[0] as V1Container;
  }

  /** Has an init container copy the program out of its image. It is linked statically. */
  lend({ image, binary, ...program }: ImagedProgram): Program {
    const lenders = (this.pod.initContainers ??= []);
    const known = lenders.find((lender) => lender.image === image && lender.command?.includes(binary));
    if (known) return { ...program, binary: `${TOOLS}/${known.name}` };
    const name = `program-${lenders.length}`;
    const { securityContext, resources } = lenders[0] ?? {};
    lenders.push({
      name,
      image,
      command: [`${TOOLS}/cp`, "-f", binary, `${TOOLS}/${name}`],
      imagePullPolicy: "IfNotPresent",
      terminationMessagePolicy: "FallbackToLogsOnError",
      securityContext,
      resources,
      volumeMounts: [{ name: "tools", mountPath: TOOLS }],
    });
    return { ...program, binary: `${TOOLS}/${name}` };
  }

  /** The program is this release's own, whatever the last run has deployed. */
  async job<Request>(
    seed: KubeApi,
    place: { namespace: string; name: string; startSeconds?: number },
    order: Omit<Order<Request>, "pair">,
  ): Promise<Job> {
    const { spec, pod, container } = this;
    const files = {
      "copy.js": agentProgram("copy/main"),
      "order.json": JSON.stringify({ ...order, pair: await createAuthority("copy") } satisfies Order<Request>),
    };
    const secret = { name: `${place.name}-${randomBytes(3).toString("hex")}`, files };
    pod.volumes?.push({ name: "copy", secret: { secretName: secret.name, defaultMode: 0o640 } });
    container.volumeMounts?.push({ name: "copy", mountPath: ORDER_FOLDER, readOnly: true });
    container.command = ["node", `${ORDER_FOLDER}/copy.js`];
    // A limit that suits a snapshot would not hold an API server.
    container.resources = container.resources?.limits
      ? { requests: { cpu: "100m", memory: "512Mi" }, limits: { cpu: "2", memory: "4Gi" } }
      : { requests: { cpu: "100m", memory: "512Mi" } };
    // It must push no control plane off a full seed.
    pod.priorityClassName = undefined;
    const limits = { activeDeadlineSeconds: LIFE_SECONDS, ttlSecondsAfterFinished: 20 };
    return new Job(seed, { ...place, spec: { ...spec, ...limits }, secret });
  }
}

/** Of a copy that ends by itself. */
export function parseResult<Result>(lastLine: string): Result {
  if (lastLine) return JSON.parse(lastLine) as Result;
  throw new Error("the copy's log cannot be read; bind the seed's user to the ClusterRole in docs/seeds.md");
}
