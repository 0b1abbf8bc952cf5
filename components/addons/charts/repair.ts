/** Puts back what someone has deleted or changed of a release. It goes by Helm's own record, so random passwords stay. */
import * as pulumi from "@pulumi/pulumi";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { parseAllDocuments } from "yaml";
import { type ChartObject, objectsIn } from "../../kubernetes/charts";
import { listed } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { type AnyObject, describe, discoverAll, pathOf, type Served } from "../../runtime/discovery";
import { readReleases } from "../../runtime/releases";

const AT_ONCE = 8;
const APPLY = "?fieldManager=seedbed&force=true";
/** These end, and may then be deleted. Making them again would run them again. */
const RUN_ONCE = ["Job", "Pod"];

interface Drift {
  readonly path: string;
  readonly object: ChartObject;
  readonly isGone: boolean;
}

/** What is empty in a template is left to a controller or a hook. So is a webhook's `caBundle`, unless its object is gone. */
function withoutEmptyFields(object: ChartObject, isLive: boolean): ChartObject {
  const isData = ["Secret", "ConfigMap"].includes(object.kind);
  const isEmpty = (key: string, value: unknown) =>
    value === null ||
    (key === "rules" && (value as unknown[]).length === 0) ||
    (isLive && (key === "caBundle" || (isData && value === "")));
  const json = JSON.stringify({ ...object, status: undefined }, (key, value: unknown) =>
    isEmpty(key, value) ? undefined : value,
  );
  return JSON.parse(json) as ChartObject;
}

/** A HorizontalPodAutoscaler has taken the replicas over. */
const isAutoscaled = ({ metadata }: AnyObject) =>
  metadata.managedFields?.some(({ manager, subresource }) => subresource === "scale" && manager !== "kubectl");

const contentOf = ({ status: _, metadata: { labels, annotations }, ...rest }: AnyObject) => ({
  ...rest,
  labels,
  annotations,
});

/** The API server is asked what applying it would change, so that defaults and spellings are no drift. */
async function driftOf({ rest }: KubeApi, kinds: readonly Served[], wanted: ChartObject): Promise<Drift[]> {
  const served = kinds.find(({ apiVersion, kind }) => apiVersion === wanted.apiVersion && kind === wanted.kind);
  if (!served || RUN_ONCE.includes(wanted.kind)) return [];
  const path = pathOf(served, wanted.metadata);
  const live = await rest.get<AnyObject>(path);
  const spec = live && isAutoscaled(live) ? { spec: { ...(wanted.spec as object), replicas: null } } : {};
  const object = withoutEmptyFields({ ...wanted, ...spec }, live !== undefined);
  if (!live) return [{ path, object, isGone: true }];
  if (live.metadata.deletionTimestamp) return [];
  // An immutable field, or a webhook that is down, would refuse the repair too.
  const applied = await rest.send<AnyObject>("APPLY", `${path}${APPLY}&dryRun=All`, object).catch(() => live);
  return isDeepStrictEqual(contentOf(applied), contentOf(live)) ? [] : [{ path, object, isGone: false }];
}

async function driftIn(api: KubeApi, name: string, namespace: string): Promise<Drift[]> {
  const [releases, kinds] = await Promise.all([readReleases(api, namespace), discoverAll(api.rest)]);
  const { manifest = "" } = releases.find((release) => release.name === name) ?? {};
  const documents = parseAllDocuments(manifest, {
    version: "1.1",
    uniqueKeys: false,
    logLevel: "silent",
    customTags: (tags) => tags.filter((tag) => !String((tag as { tag?: string }).tag).endsWith(":timestamp")),
  });
  // Helm adds these as it applies, and refuses to upgrade an object without them.
  const owned = objectsIn(
    documents.map((document) => document.toJS() as unknown),
    namespace,
  ).map(({ metadata, ...object }) => ({
    ...object,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, "app.kubernetes.io/managed-by": "Helm" },
      annotations: {
        ...metadata.annotations,
        "meta.helm.sh/release-name": name,
        "meta.helm.sh/release-namespace": namespace,
      },
    },
  }));
  return (await pLimit(AT_ONCE).map(owned, (object) => driftOf(api, kinds, object as ChartObject))).flat();
}

const needsPerson = ({ object, isGone }: Drift) => isGone && object.kind.startsWith("PersistentVolume");

/** `isDue` is false if nothing can have drifted, or if Helm is about to apply everything anyway. */
export function repairing(shoot: string, name: string, namespace: string, isDue: Promise<boolean>): Operation {
  return {
    name: "repair-chart",
    subject: name,
    field: "addons",
    async does(api) {
      // A shoot that does not answer is reported by the steps before this.
      const found = (await isDue) ? await driftIn(api, name, namespace).catch(() => []) : [];
      const [lost, drift] = [found.filter(needsPerson), found.filter((one) => !needsPerson(one))];
      for (const { object } of lost)
        await pulumi.log.warn(
          `shoots.${shoot}: ${describe(object)} of chart ${name} is gone, and a new one would be empty; see \`seedbed undelete\``,
        );
      const names = drift.map(({ object, isGone }) => `${describe(object)} (${isGone ? "gone" : "changed"})`);
      return names.length > 0 ? `repairs ${listed(names)} of chart ${name}` : undefined;
    },
    async run(api) {
      for (const { path, object } of (await driftIn(api, name, namespace)).filter((one) => !needsPerson(one)))
        await api.rest.send("APPLY", path + APPLY, object);
    },
  };
}
