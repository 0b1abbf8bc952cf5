/** What an API server makes of a copy's data, and what differs between two. */
import type { Finding } from "../../components/kubernetes/findings";
import { listed } from "../../components/kubernetes/names";
import {
  type AnyObject,
  objectsOf,
  pathOf,
  preferred,
  resourceOf,
  type Served,
} from "../../components/runtime/discovery";
import { ApiError } from "../../components/runtime/rest";
import { reasonOf } from "../programs";
import { type ApiServer, kindsOf } from "./api-server";

/** Each binary writes these for itself, or they run out. */
const OWN =
  /^(events|leases|ipaddresses|flowschemas|prioritylevelconfigurations|apiservices|storageversions)(\.[\w.]+\.k8s\.io)?$/;
/** Every cluster has these, and would make them again if they were deleted. */
const OWN_OBJECTS =
  /^(servicecidrs\.networking\.k8s\.io\/kubernetes$|clustertrustbundles\.certificates\.k8s\.io\/kubernetes\.io:kube-apiserver-serving:)/;
const WORKLOADS = ["deployments.apps", "statefulsets.apps", "daemonsets.apps", "jobs.batch", "cronjobs.batch"];
const AT_ONCE = 8;

interface Kind {
  readonly served: Served;
  /** By `namespace/name`, the paths of its fields, a line each. */
  readonly objects: Map<string, string>;
  readonly error?: string;
}

export interface Survey {
  readonly kinds: ReadonlyMap<string, Kind>;
  /** By `kind/namespace/name`, why a workload or its pods could not be created. */
  readonly refusals: ReadonlyMap<string, string>;
}

/** `earlier` has it read each kind in the same version, where it serves that. */
export async function survey(api: ApiServer, earlier?: Survey): Promise<Survey> {
  const { all } = await kindsOf(api);
  const same = all.filter((one) => earlier?.kinds.get(resourceOf(one))?.served.apiVersion === one.apiVersion);
  const [kinds, refusals, shapes] = [new Map<string, Kind>(), new Map<string, string>(), new Map<string, string>()];
  for (const served of preferred([...same, ...all]).filter((one) => !OWN.test(resourceOf(one)))) {
    const [objects, trials] = [new Map<string, string>(), [] as Promise<unknown>[]];
    let error: string | undefined;
    try {
      for await (const object of objectsOf(api.rest, served)) {
        const { namespace, name } = object.metadata;
        if (OWN_OBJECTS.test(`${resourceOf(served)}/${name}`)) continue;
        // Most objects of a kind have one shape, which is then held once.
        const shape = [...new Set(pathsIn(object))].join("\n");
        if (!shapes.has(shape)) shapes.set(shape, shape);
        objects.set(namespace ? `${namespace}/${name}` : name, shapes.get(shape) ?? shape);
        if (!WORKLOADS.includes(resourceOf(served))) continue;
        const id = `${served.kind.toLowerCase()}/${namespace}/${name}`;
        trials.push(
          tryCreating(api, served, object).catch((refusal) =>
            refusals.set(id, reasonOf(refusal).replace(/^POST \S+ /, "")),
          ),
        );
        if (trials.length >= AT_ONCE) await Promise.all(trials.splice(0));
      }
    } catch (failure) {
      error = reasonOf(failure);
    }
    await Promise.all(trials);
    kinds.set(resourceOf(served), { served, objects, error });
  }
  return { kinds, refusals };
}

/** The keys of these are data, and no fields. */
const OPAQUE = ["metadata", "status", "data", "binaryData", "openAPIV3Schema"];

function* pathsIn(value: unknown, path = ""): Generator<string> {
  if (Array.isArray(value)) for (const item of value) yield* pathsIn(item, path);
  else if (value && typeof value === "object") {
    for (const [key, inner] of Object.entries(value).filter(([name]) => !OPAQUE.includes(name))) {
      yield path + key;
      yield* pathsIn(inner, `${path}${key}.`);
    }
  }
}

interface Spec {
  readonly template?: { readonly metadata?: object; readonly spec?: object };
  readonly jobTemplate?: { readonly spec: Spec };
}

/** An update would not do, since validation forgives values that are already stored. A name is checked last, so its clash is a pass. */
async function tryCreating({ rest }: ApiServer, served: Served, { metadata, status: _, ...object }: AnyObject) {
  const { namespace, name, labels, annotations } = metadata;
  const create = (path: string, body: object) =>
    rest.send("POST", `${path}?dryRun=All`, body).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
    });
  const spec = { ...(object.spec as Spec), ...(served.kind === "Job" && { manualSelector: true }) };
  await create(pathOf(served, { namespace }), { ...object, metadata: { name, labels, annotations }, spec });
  const { template } = spec.jobTemplate?.spec ?? spec;
  await create(`/api/v1/namespaces/${namespace}/pods`, {
    ...template,
    metadata: { ...template?.metadata, generateName: "trial-" },
  });
}

/** `minor` names the target, as `1.34`. */
export function differences(today: Survey, target: Survey, minor: string): Finding[] {
  const ofKinds = [...today.kinds].flatMap(([resource, before]): Finding[] => {
    const [after, names] = [target.kinds.get(resource), [...before.objects.keys()]];
    if (before.error) return [];
    if (!after) {
      const hidden = `${minor} does not serve this kind, so it hides ${listed(names)}; they stay in etcd, and show again under a minor that does. Delete them first`;
      return [
        {
          name: `kind/${resource}`,
          message: names.length > 0 ? hidden : `${minor} does not serve this kind, which has no objects`,
          isWarning: names.length === 0,
        },
      ];
    }
    const missing = names.filter((name) => !after.objects.has(name));
    if (after.error || missing.length > 0)
      return [
        {
          name: `unreadable/${resource}`,
          message: `${minor} cannot read ${after.error ? `them: ${after.error}` : listed(missing)}`,
        },
      ];
    return before.served.apiVersion === after.served.apiVersion ? lostFields(resource, before, after, minor) : [];
  });
  const refused = [...target.refusals].filter(([id]) => !today.refusals.has(id));
  return [
    ...ofKinds,
    ...refused.map(([id, reason]) => ({
      name: `create/${id}`,
      message: `it, or its pods, could no longer be created: ${reason}`,
    })),
  ];
}

function lostFields(resource: string, before: Kind, after: Kind, minor: string): Finding[] {
  const holders = new Map<string, string[]>();
  for (const [name, shape] of before.objects) {
    if (shape === after.objects.get(name)) continue;
    const shown = new Set(after.objects.get(name)?.split("\n"));
    const lost = shape.split("\n").filter((path) => !shown.has(path));
    for (const path of lost.filter((one) => !lost.some((other) => one.startsWith(`${other}.`))))
      (holders.get(path) ?? holders.set(path, []).get(path))?.push(name);
  }
  return [...holders].map(([path, names]) => ({
    name: `field/${resource}/${path}`,
    message: `${minor} does not show this field of ${listed(names)}, and their next write drops it; take it out first`,
  }));
}
