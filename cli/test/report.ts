/** What a bug report needs, without keys or credentials. */
import type { CoreV1Event } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { KubeApi } from "../../components/runtime/api";
import { messageOf } from "../../components/runtime/rest";
import { adminOf, settingsOf } from "../deployed";
import { shootHealth } from "../health/shoot";
import { ownPackage } from "../own-package";
import { pulumi } from "../pulumi";
import type { DeployedShoot } from "../state";

const [LOG_LINES, EVENTS, MOST_PODS] = [40, 50, 60];
const SHORTEST_SECRET = 6;

const SECRET_FORMS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*-----|$)/g,
  /\beyJ[\w-]+\.[\w-]+\.[\w-]*/g,
  /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g,
  /(?<=\b(Bearer|Basic) )[\w.~+/=-]{8,}/g,
  /(?<=:\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g,
  /(?<=(password|passwd|token|secret|credential|signature|key)\w*\\?"? ?[:=] ?\\?"?)[\w.~+/=-]{12,}/gi,
];

/** Hides the stack's own secrets, also in base64 and line by line, and whatever has the form of one. */
export function redactor(secrets: readonly string[]): (text: string) => string {
  const parts = secrets.flatMap((secret) => [
    secret,
    Buffer.from(secret).toString("base64"),
    encodeURIComponent(secret),
    ...secret.split(/[\n"]/).filter((part) => part.length >= 16),
  ]);
  const known = parts.filter((part) => part.length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
  return (text) =>
    [...known, ...SECRET_FORMS].reduce<string>((rest, secret) => rest.replaceAll(secret, "<hidden>"), text);
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

const timeOf = ({ lastTimestamp, eventTime }: CoreV1Event) => String(lastTimestamp ?? eventTime ?? "");

async function namespaceOf(api: KubeApi, namespace: string) {
  const [events, pods] = await Promise.all([api.list("Event", { namespace }), api.list("Pod", { namespace })]);
  const containers = pods
    .slice(0, MOST_PODS)
    .flatMap(({ metadata = {}, spec }) => (spec?.containers ?? []).map((container) => ({ metadata, container })));
  const logs = await pLimit(8).map(containers, async ({ metadata, container: { name, image } }) => {
    const text = await api
      .log(metadata, { container: name, tailLines: LOG_LINES, limitBytes: 2 ** 16 })
      .catch(messageOf);
    // An audit policy may log the bodies of Secrets, and a long line's end has no mark.
    const isAudit = (line: string) => name === "kube-apiserver" && !/^[IWEF]\d{4} /.test(line);
    return [
      `${metadata.name}/${name}`,
      {
        image,
        log: text
          .split("\n")
          .filter((line) => line && !isAudit(line))
          .join("\n"),
      },
    ] as const;
  });
  return {
    events: events
      .sort((a, b) => timeOf(a).localeCompare(timeOf(b)))
      .slice(-EVENTS)
      .map(
        (event) =>
          `${timeOf(event)} ${event.type} ${event.involvedObject.kind}/${event.involvedObject.name}: ${event.message}`,
      ),
    containers: Object.fromEntries(logs),
  };
}

/** As JSON. A part that cannot be read has the reason in its place. */
export async function reportOn(shoot: DeployedShoot, results: unknown, testNamespace: string): Promise<string> {
  const [seed, inside] = [() => KubeApi.connect(shoot.seed ?? {}), () => KubeApi.connect(adminOf(shoot))];
  const parts: Record<string, () => Promise<unknown>> = {
    seedbed: async () => ownPackage().version,
    node: async () => process.version,
    pulumi: async () => (await pulumi(undefined, ["version"])).trim(),
    seedVersion: async () => (await (await seed()).version())?.gitVersion,
    shootVersion: async () => (await (await inside()).version())?.gitVersion,
    nodes: async () =>
      (await (await inside()).list("Node")).map(({ metadata, status }) => {
        const { kubeletVersion, containerRuntimeVersion, osImage, kernelVersion } = status?.nodeInfo ?? {};
        return [metadata?.name, kubeletVersion, containerRuntimeVersion, osImage, kernelVersion].join(", ");
      }),
    results: async () => results,
    status: () => shootHealth(shoot),
    controlPlane: async () => namespaceOf(await seed(), shoot.namespace),
    kubeSystem: async () => namespaceOf(await inside(), "kube-system"),
    test: async () => namespaceOf(await inside(), testNamespace),
  };
  const read = await Promise.all(
    Object.entries(parts).map(async ([name, part]) => [name, await part().catch(messageOf)]),
  );
  const redact = redactor(stringsIn(settingsOf(shoot)?.credentials));
  return `${JSON.stringify(Object.fromEntries(read), (_, value: unknown) => (typeof value === "string" ? redact(value) : value), 2)}\n`;
}
