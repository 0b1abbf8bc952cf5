/** Replays a shoot's writes under a running API server, and asks that what each one did. */
import { type AnyObject, isCalled, pathOf, preferred, type Served } from "../../components/runtime/discovery";
import { decode, type Etcd } from "../etcd";
import { momentAt } from "../layout";
import { reasonOf } from "../programs";
import { Batch } from "../replay";
import { type ApiServer, kindsOf } from "./api-server";
import type { Backups } from "./backups";
import { actionsBetween, essenceOf, managerOf, masker, seen, type Seen } from "./comparison";
import { DEFINITION_KEYS, foldersOf, type Place, placeOf } from "./etcd-keys";
import { type Answers, type ObjectChange, type Questions, Refusal } from "./order";
import { endOf, type Span } from "./spans";
import { type Step, Steps } from "./steps";

/** What only mirrors other objects, or renews itself. It is shown when it is asked for by name. */
const NOISE = new Set(["leases", "events", "services/endpoints", "endpointslices", "ipaddresses"]);
const ROUND = 32;

type Asked = Questions["history"];
interface Pending extends Step {
  readonly place: Place;
}

export function history(backups: Backups, all: readonly Span[], asked: Asked): Promise<Answers["history"]> {
  const spans = all.slice(
    Math.max(
      0,
      all.findLastIndex(({ finished }) => finished <= asked.since),
    ),
  );
  const [first, last] = [spans[0] as Span, spans.at(-1) as Span];
  return backups.withData(first.snapshot, async (etcd) => {
    const steps = new Steps(backups, spans);
    await steps.begin(etcd);
    return backups.withApiServer(etcd, async (api) => {
      const reader = new Reader(etcd, api, asked);
      await steps.walk((step) => reader.take(step));
      const changes = await reader.finish();
      const notes = [
        ...(first.time > asked.since ? [`the backups begin at ${momentAt(first.time)}`] : []),
        ...(changes.some(({ after }) => after) || last.segments.length === 0
          ? ["where there are snapshots only, a change has the time of the first snapshot that shows it"]
          : []),
        `the backups end at ${momentAt(endOf(last))}`,
        ...steps.notes,
        ...reader.unreadable.values(),
      ];
      return { since: momentAt(Math.max(first.time, asked.since)), changes, notes };
    });
  });
}

class Reader {
  /** By folder, why a kind's objects cannot be read. */
  readonly unreadable = new Map<string, string>();
  private readonly changes: ObjectChange[] = [];
  private readonly batch: Batch;
  /** Writes to different keys, which are made and read together. */
  private readonly round = new Map<string, Pending>();
  private readonly last = new Map<string, Version | undefined>();
  /** By folder. A kind stays when its CRD goes. */
  private readonly kinds = new Map<string, Served>();
  private areKindsStale = true;
  private readonly mask = masker();

  constructor(
    etcd: Etcd,
    private readonly api: ApiServer,
    private readonly asked: Asked,
  ) {
    this.batch = new Batch(etcd);
  }

  async take(step: Step): Promise<void> {
    const key = String(decode(step.change.key));
    const [place, isDefinition] = [placeOf(key), key.startsWith(DEFINITION_KEYS)];
    if (!place || !(isDefinition || this.isWanted(place))) return;
    if (isDefinition || this.round.has(key) || this.round.size >= ROUND) await this.flush();
    if (step.time >= this.asked.since && this.isWanted(place)) this.round.set(key, { ...step, place });
    else await this.batch.add(step.change);
    if (!isDefinition) return;
    await this.flush();
    this.areKindsStale = true;
  }

  async finish(): Promise<ObjectChange[]> {
    await this.flush();
    const { object } = this.asked;
    if (!object) return this.changes;
    await this.learnKinds();
    if ([...this.kinds.values()].some((served) => isCalled(served, object.kind))) return this.changes;
    throw new Refusal(`the shoot had no kind "${object.kind}" in that time; \`kubectl api-resources\` lists today's`);
  }

  private isWanted({ folder, namespace, name }: Place): boolean {
    const { object, namespace: only } = this.asked;
    if (object) return name === object.name && (namespace ?? object.namespace) === object.namespace;
    return !NOISE.has(folder) && (!only || namespace === only || (folder === "namespaces" && name === only));
  }

  private async learnKinds(): Promise<void> {
    await this.batch.commit();
    if (!this.areKindsStale) return;
    for (const served of preferred((await kindsOf(this.api)).all).reverse())
      for (const folder of foldersOf(served)) this.kinds.set(folder, served);
    this.areKindsStale = false;
  }

  private async flush(): Promise<void> {
    if (this.round.size === 0) return;
    const round = [...this.round];
    this.round.clear();
    const onlyDefinitions = round.every(([key]) => key.startsWith(DEFINITION_KEYS));
    await (onlyDefinitions && this.kinds.size > 0 ? this.batch.commit() : this.learnKinds());
    const olds = await Promise.all(
      round.map(([key, { place }]) => (this.last.has(key) ? this.last.get(key) : this.read(place))),
    );
    for (const [, { change }] of round) await this.batch.add(change);
    await this.batch.commit();
    const news = await Promise.all(round.map(([, { change, place }]) => (change.value ? this.read(place) : undefined)));
    for (const [index, [key, step]] of round.entries()) {
      // The copy's own API server finishes the deletion of a CRD, and of its objects, ahead of the log.
      if (step.change.value && !news[index] && !key.startsWith(DEFINITION_KEYS)) continue;
      this.record(step, olds[index], news[index]);
      this.last.set(key, news[index]);
    }
  }

  private async read(place: Place): Promise<Version | undefined> {
    const served = this.kinds.get(place.folder);
    if (!served || (this.asked.object && !isCalled(served, this.asked.object.kind))) return undefined;
    const object = await this.api.rest.get<AnyObject>(pathOf(served, place)).catch((error: unknown) => {
      this.unreadable.set(place.folder, `some objects of kind ${served.kind} cannot be read: ${reasonOf(error)}`);
    });
    return object ? { ...seen(object), shown: this.asked.object && this.mask(essenceOf(object)) } : undefined;
  }

  private record({ place, time, after, isFromLog }: Pending, old?: Version, next?: Version): void {
    for (const action of actionsBetween(old, next)) {
      const versions = {
        old: action === "created" ? undefined : old?.shown,
        new: action === "deleted" ? undefined : next?.shown,
      };
      this.changes.push({
        time: momentAt(time),
        action,
        kind: this.kinds.get(place.folder)?.kind ?? place.folder,
        namespace: place.namespace ?? "",
        name: place.name,
        manager: next && action !== "deleted" ? managerOf(old, next, after) : undefined,
        after: isFromLog ? undefined : momentAt(after),
        versions: this.asked.object && versions,
      });
    }
  }
}

interface Version extends Seen {
  readonly shown?: object;
}
