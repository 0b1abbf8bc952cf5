/** The namespace that `seedbed test` works in, and the pods that it runs there. */
import { randomBytes } from "node:crypto";
import type { V1Pod, V1PodSpec } from "@kubernetes/client-node";
import { literal } from "../../components/kubernetes/flags";
import { CONTAINER_SECURITY, POD_SECURITY } from "../../components/kubernetes/pod";
import { type KubeApi, unlessGone } from "../../components/runtime/api";
import { isReady, troubleOf } from "../../components/runtime/rollout";
import { failOn, Hopeless, waitUntil } from "../../components/runtime/wait";

const LABELS = { "seedbed.io/test": "true" };
/** No test takes so long, so a namespace of this age was left by one that was killed. */
const LIFE_SECONDS = 900;
const SMALL = { cpu: "50m", memory: "32Mi" };

export interface PodOrder {
  readonly name: string;
  /** Constant. Values reach it through `env`. */
  readonly script: string;
  readonly env?: Readonly<Record<string, string>>;
  readonly node?: string;
  /** Passes once a server serves. */
  readonly readyWhen?: string;
  readonly claim?: string;
}

export class Workspace {
  readonly namespace = `seedbed-test-${randomBytes(3).toString("hex")}`;
  /** For what is outside the namespace, and must go with it. */
  owner = { apiVersion: "v1", kind: "Namespace", name: this.namespace, uid: "" };

  /** `pullSecrets` are in kube-system. `seconds` is how long a pod may take. */
  constructor(
    readonly api: KubeApi,
    private readonly image: string,
    private readonly pullSecrets: readonly string[],
    readonly seconds: number,
  ) {}

  async open(): Promise<void> {
    const { api, namespace } = this;
    for (const { metadata = {} } of await api.list("Namespace", { labels: LABELS }))
      if (Date.now() - Date.parse(String(metadata.creationTimestamp)) > LIFE_SECONDS * 1000)
        await this.remove(metadata.name ?? "");
    const { metadata } = await api.create("Namespace", { metadata: { name: namespace, labels: LABELS } });
    this.owner = { ...this.owner, uid: metadata?.uid ?? "" };
    for (const name of this.pullSecrets) {
      const { type, data } = (await api.get("Secret", { namespace: "kube-system", name })) ?? {};
      if (data) await api.create("Secret", { metadata: { namespace, name }, type, data });
    }
    const lacksAccount = await waitUntil(this.seconds, async () =>
      (await api.get("ServiceAccount", { namespace, name: "default" })) ? undefined : "none",
    );
    failOn(
      lacksAccount,
      () => "a new namespace gets no ServiceAccount, so the controller manager does not work; see `seedbed status`",
    );
  }

  async remove(namespace = this.namespace): Promise<void> {
    // Its class may retain disks.
    for (const { spec } of await this.api.list("PersistentVolumeClaim", { namespace })) {
      const name = spec?.volumeName;
      const volume = name ? await this.api.get("PersistentVolume", { name }) : undefined;
      if (
        volume?.metadata?.annotations?.["pv.kubernetes.io/provisioned-by"] &&
        volume.metadata.name?.endsWith(volume.spec?.claimRef?.uid ?? "?")
      )
        await this.api
          .patch("PersistentVolume", { name }, { spec: { persistentVolumeReclaimPolicy: "Delete" } })
          .catch(unlessGone);
    }
    await this.api.delete("Namespace", { name: namespace });
  }

  /** Resolves when a server is ready, or another pod has ended well. */
  async run({ name, script, env = {}, node, readyWhen, claim }: PodOrder): Promise<V1Pod> {
    const { api, namespace } = this;
    const onNode = { matchFields: [{ key: "metadata.name", operator: "In", values: [node ?? ""] }] };
    const spec: V1PodSpec = {
      restartPolicy: "Never",
      activeDeadlineSeconds: LIFE_SECONDS,
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
      securityContext: POD_SECURITY,
      imagePullSecrets: this.pullSecrets.map((secret) => ({ name: secret })),
      tolerations: [{ operator: "Exists", effect: "NoSchedule" }],
      affinity: node
        ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [onNode] } } }
        : undefined,
      volumes: [{ name: "data", ...(claim ? { persistentVolumeClaim: { claimName: claim } } : { emptyDir: {} }) }],
      containers: [
        {
          name,
          image: this.image,
          command: ["sh", "-c", literal(script)],
          env: Object.entries(env).map(([key, value]) => ({ name: key, value: literal(value) })),
          securityContext: CONTAINER_SECURITY,
          resources: { requests: { ...SMALL, cpu: "5m" }, limits: { ...SMALL, cpu: "200m" } },
          terminationMessagePolicy: "FallbackToLogsOnError",
          volumeMounts: [{ name: "data", mountPath: "/data" }],
          readinessProbe: readyWhen
            ? { exec: { command: ["sh", "-c", readyWhen] }, periodSeconds: 1, timeoutSeconds: 5 }
            : undefined,
        },
      ],
    };
    let pod = await api.create("Pod", { metadata: { namespace, name, labels: { app: name } }, spec });
    const problem = await waitUntil(this.seconds, async () => {
      pod = await api.require("Pod", { namespace, name });
      if (readyWhen ? isReady(pod) : pod.status?.phase === "Succeeded") return undefined;
      const { reason = "it has not finished", log } = troubleOf(pod) ?? {};
      if (pod.status?.phase === "Failed") throw new Hopeless(log || reason);
      if (/^(ErrImage|ImagePull)/.test(reason)) throw new Hopeless(`${reason}; check images.busybox and the mirrors`);
      return reason;
    });
    if (problem) throw new Error(problem + (pod.status?.phase === "Pending" ? await this.lastWarning() : ""));
    return pod;
  }

  /** Of the object of this name, or of any. */
  async lastWarning(name?: string): Promise<string> {
    const events = await this.api.list("Event", { namespace: this.namespace, fields: { type: "Warning" } });
    const { message } = events.findLast(({ involvedObject }) => !name || involvedObject.name === name) ?? {};
    return message ? ` (${message})` : "";
  }
}
