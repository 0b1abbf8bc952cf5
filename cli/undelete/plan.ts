/** Decides what is brought back, in which order, and what is left out. */
import type { V1Job, V1PersistentVolume, V1Pod, V1Service } from "@kubernetes/client-node";
import { UNFINISHED } from "../../agent/copy/order";
import { type AnyObject, describe, resourceOf } from "../../components/runtime/discovery";
import { freshJob, freshPod, freshService, reasonToLeave, without } from "./kinds";
import { identify, type Old, ownersOf, type Selection } from "./selection";
import { fateOfClaim, freshVolume, isRetained } from "./volumes";

/**
 * What others need comes first. So do dependents: an operator that saw its custom object before its Secret would make a
 * new password. A quota comes last, since it refuses everything until its controller has counted.
 */
const STAGES = [
  ["CustomResourceDefinition", "Namespace"],
  ["PersistentVolume", "ServiceAccount"],
  ["PersistentVolumeClaim", "Secret", "ConfigMap", "LimitRange", "Role", "ClusterRole", "NetworkPolicy", "Service"],
  ["other kinds of Kubernetes"],
  ["Pod", "ReplicationController", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"],
];
const [OTHER_STAGE, CUSTOM_STAGE, QUOTA_STAGE] = [3, 100, 200];

const SET_BY_SERVER = ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "ownerReferences"];

export interface Item extends Old {
  /** `finish` is for what an interrupted call has created. `blocked` can be brought back by a later call. */
  readonly fate: "create" | "finish" | "leave" | "blocked";
  readonly notes: readonly string[];
  /** Its disk is gone. */
  readonly isLost?: boolean;
  /** What is created. */
  readonly body?: AnyObject;
  readonly releases?: V1PersistentVolume;
  readonly stage: number;
}

export function plan(selection: Selection): Item[] {
  const { objects } = selection;
  const selecting = new Set(
    objects.flatMap(({ object }) =>
      object.kind === "Service" && (object as V1Service).spec?.selector
        ? `${object.metadata.namespace}/${object.metadata.name}`
        : [],
    ),
  );
  const byUID = new Map(objects.map(({ object }) => [object.metadata.uid, object]));
  const comingKinds = new Set(
    objects.flatMap(({ object }) => (object.kind === "CustomResourceDefinition" ? object.metadata.name : [])),
  );
  const items = objects.flatMap((old) => {
    const stage = stageOf(old, byUID);
    return decide(old, selection, reasonToLeave(old.object, selecting), comingKinds).map((item) => ({
      ...item,
      stage: item.object === old.object ? stage : stageOf(item, byUID),
    }));
  });
  const coming = new Set(items.filter(({ fate }) => fate !== "leave").map(({ object }) => identify(object)));
  return items.map((item) => withOwnerNotes(item, selection, coming)).sort((a, b) => a.stage - b.stage);
}

function stageOf({ served, object }: Old, byUID: ReadonlyMap<string | undefined, AnyObject>): number {
  const isCustom = served.group.includes(".") && !/^[^.]+(\.authorization)?\.k8s\.io$/.test(served.group);
  if (!isCustom) {
    const stage = STAGES.findIndex((kinds) => kinds.includes(object.kind));
    return object.kind === "ResourceQuota" ? QUOTA_STAGE : stage < 0 ? OTHER_STAGE : stage;
  }
  // Owners may form a circle.
  const chain = new Set([object]);
  for (const { metadata } of chain)
    for (const { uid } of metadata.ownerReferences ?? []) chain.add(byUID.get(uid) ?? object);
  return Math.max(STAGES.length, CUSTOM_STAGE - chain.size);
}

type Decided = Omit<Item, "stage">;

function decide(
  old: Old,
  selection: Selection,
  reason: string | undefined,
  comingKinds: ReadonlySet<string>,
): Decided[] {
  const { served, object } = old;
  const live = selection.live.get(identify(object));
  const skip = (fate: Item["fate"], why: string) => [{ ...old, fate, notes: [why] }];
  if (reason) return skip("leave", reason);
  if (live?.metadata.deletionTimestamp) return skip("blocked", "it is still being deleted");
  if (live && live.metadata.annotations?.[UNFINISHED] === object.metadata.uid)
    return [{ ...old, fate: "finish", notes: [] }];
  const [volume, liveVolume] = [object, live].map((one) => (one?.spec as { volumeName?: string })?.volumeName);
  if (live && object.kind === "PersistentVolumeClaim" && volume && volume !== liveVolume) {
    const isKept = isRetained(selection.oldVolumes.get(volume)?.object as V1PersistentVolume | undefined);
    const fate = isKept
      ? `Its data is on the retained volume ${volume}: delete the new PVC, and undelete again`
      : `The old one was deleted with volume ${volume}`;
    const notes = [`a new PVC has its name, and another disk. ${fate}`];
    return [{ ...old, fate: isKept ? "blocked" : "leave", isLost: !isKept, notes }];
  }
  if (live && !isBlankDefaultAccount(live, selection)) return skip("leave", "it exists");
  const isServed = selection.liveKinds.some(
    (one) => one.apiVersion === served.apiVersion && one.plural === served.plural,
  );
  if (!isServed && !comingKinds.has(resourceOf(served)))
    return skip(
      "blocked",
      `the shoot does not serve ${served.apiVersion} ${served.kind}; undelete crd/${resourceOf(served)} first`,
    );
  return creationsFor(old, selection);
}

/** Kubernetes makes one for each new namespace, and that must not cost the old one's pull secrets. */
export function isBlankAccount({ kind, metadata, ...rest }: AnyObject): boolean {
  const isPlain = !metadata.labels && !metadata.annotations && Object.keys(rest).join() === "apiVersion";
  return kind === "ServiceAccount" && metadata.name === "default" && isPlain;
}

function isBlankDefaultAccount(account: AnyObject, { live }: Selection): boolean {
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: account.metadata.namespace ?? "" } };
  return isBlankAccount(account) && live.get(identify(namespace))?.metadata.annotations?.[UNFINISHED] !== undefined;
}

function creationsFor(old: Old, { oldVolumes, liveVolumes, liveServices }: Selection): Decided[] {
  const { object } = old;
  const create = (from: Old, body: object, more: Partial<Item> = {}): Decided => {
    const { metadata, ...rest } = body as AnyObject;
    const annotations = { ...metadata.annotations, [UNFINISHED]: from.object.metadata.uid ?? "" };
    const fresh = { ...rest, metadata: { ...without(metadata, ...SET_BY_SERVER), annotations } } as AnyObject;
    return { ...from, fate: "create", notes: [], body: fresh, ...more };
  };
  switch (`${old.served.group}/${object.kind}`) {
    case "batch/Job":
      return [create(old, freshJob(object as V1Job), { notes: ["had not finished, and starts over"] })];
    case "/Pod":
      return [create(old, freshPod(object as V1Pod))];
    case "/Service": {
      const { body, notes } = freshService(object as V1Service, liveServices);
      return [create(old, body, { notes })];
    }
    case "/PersistentVolume":
      return isRetained(object as V1PersistentVolume)
        ? [create(old, freshVolume(object as V1PersistentVolume))]
        : [{ ...old, fate: "leave", isLost: true, notes: ["its disk was deleted with it"] }];
    case "/PersistentVolumeClaim": {
      const { volumeName = "" } = object.spec as { volumeName?: string };
      const [volume, live] = [
        oldVolumes.get(volumeName),
        liveVolumes.find(({ metadata }) => metadata?.name === volumeName),
      ];
      const { body, note, needsVolume, ...more } = fateOfClaim(object as object, volume?.object as object, live);
      const claim = create(old, body, { ...more, notes: note ? [note] : [] });
      return needsVolume && volume ? [create(volume, freshVolume(volume.object as object)), claim] : [claim];
    }
    default:
      return [create(old, object)];
  }
}

function withOwnerNotes(item: Item, { live, kinds }: Selection, coming: ReadonlySet<string>): Item {
  if (item.fate !== "create") return item;
  const gone = ownersOf(item.object, kinds).filter(({ id }) => !coming.has(id) && !isAlive(live.get(id)));
  const notes = gone.map(
    ({ reference: { kind }, metadata }) => `loses its owner ${describe({ kind, metadata })}, which is gone`,
  );
  return { ...item, notes: [...item.notes, ...notes] };
}

export const isAlive = (object?: AnyObject) => object !== undefined && !object.metadata.deletionTimestamp;
