/** Carries a plan out. It only creates, and changes nothing but what it has created and the volumes that it binds again. */
import type { V1CustomResourceDefinition } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { UNFINISHED } from "../../agent/copy/order";
import { listed } from "../../components/kubernetes/names";
import type { KubeApi } from "../../components/runtime/api";
import { type AnyObject, describe, isCalled, pathOf } from "../../components/runtime/discovery";
import { ApiError, messageOf } from "../../components/runtime/rest";
import { failOn, waitUntil } from "../../components/runtime/wait";
import { isAlive, isBlankAccount, type Item } from "./plan";
import { identify, ownersOf, type Selection } from "./selection";

const AT_ONCE = 8;
const ESTABLISHED_SECONDS = 60;
const AS_SEEDBED = "?fieldManager=seedbed-undelete";
/** Without these, what follows would fail too, or would get an empty disk. */
const VITAL = ["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"];

export class Creation {
  /** By item, why it is not back. */
  readonly failures = new Map<Item, string>();
  private readonly live: Map<string, AnyObject>;
  private readonly limit = pLimit(AT_ONCE);

  /** `keepStatus` has the custom kinds whose status is brought back too, as a user names them. */
  constructor(
    private readonly api: KubeApi,
    private readonly selection: Selection,
    private readonly keepStatus: readonly string[] = [],
  ) {
    this.live = new Map(selection.live);
  }

  async carryOut(items: readonly Item[]): Promise<void> {
    for (const stage of new Set(items.map((item) => item.stage))) {
      const missing = items.filter(
        (item) =>
          VITAL.includes(item.object.kind) &&
          item.stage < stage &&
          (item.fate === "blocked" || this.failures.has(item)),
      );
      const reason = `it waits for ${listed(missing.map(({ object }) => describe(object)))}`;
      await this.each(
        items.filter((item) => item.stage === stage && item.fate === "create"),
        (item) => (missing.length > 0 ? Promise.reject(new Error(reason)) : this.create(item)),
      );
    }
    // An owner that failed may still come, so its dependents stay unfinished.
    const failed = new Set([...this.failures.keys()].map(({ object }) => identify(object)));
    const isDue = (item: Item) =>
      this.live.get(identify(item.object))?.metadata.annotations?.[UNFINISHED] === item.object.metadata.uid &&
      !this.owners(item).some(({ id }) => failed.has(id));
    const isNamespace = ({ object }: Item) => object.kind === "Namespace";
    await this.each(
      items.filter((item) => isDue(item) && !isNamespace(item)),
      (item) => this.finish(item),
    );
    if (this.failures.size === 0)
      await this.each(
        items.filter((item) => isDue(item) && isNamespace(item)),
        (item) => this.finish(item),
      );
  }

  private async each(items: readonly Item[], work: (item: Item) => Promise<void>): Promise<void> {
    await this.limit.map(items, (item) =>
      work(item).catch((error: unknown) => this.failures.set(item, messageOf(error))),
    );
  }

  private owners({ object }: Item) {
    return ownersOf(object, this.selection.kinds);
  }

  private async create({ served, object, body, releases }: Item): Promise<void> {
    const { rest } = this.api;
    const path = pathOf(served, object.metadata);
    if (releases?.metadata) {
      const { resourceVersion } = releases.metadata;
      const patch = { metadata: { resourceVersion }, spec: { claimRef: { uid: null, resourceVersion: null } } };
      await this.api.patch("PersistentVolume", releases.metadata, patch);
    }
    const collection = pathOf(served, { namespace: object.metadata.namespace });
    const created = await rest.send<AnyObject>("POST", collection + AS_SEEDBED, body).catch(async (error: unknown) => {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      const other = await rest.send<AnyObject>("GET", path);
      if (!isBlankAccount(other)) return other;
      const { resourceVersion } = other.metadata;
      return rest.send<AnyObject>("PATCH", path + AS_SEEDBED, {
        ...body,
        metadata: { ...body?.metadata, resourceVersion },
      });
    });
    this.live.set(identify(object), created);
    if (object.kind === "CustomResourceDefinition") await this.established(path);
    if (object.status && this.keepStatus.some((word) => isCalled(served, word)))
      await rest.send("PATCH", `${path}/status${AS_SEEDBED}`, { status: object.status });
  }

  private async established(path: string): Promise<void> {
    const missing = await waitUntil(ESTABLISHED_SECONDS, async () => {
      const { status } = await this.api.rest.send<V1CustomResourceDefinition>("GET", path);
      const isEstablished = status?.conditions?.some(({ type, status }) => type === "Established" && status === "True");
      return isEstablished ? undefined : "it is not established";
    });
    failOn(missing);
  }

  /** Gives it its owners, by their new UIDs, and its field managers, with which Helm and Pulumi would otherwise conflict. */
  private async finish(item: Item): Promise<void> {
    const { served, object } = item;
    const ownerReferences = this.owners(item).flatMap(({ id, reference }) => {
      const owner = this.live.get(id);
      return isAlive(owner) ? { ...reference, uid: owner?.metadata.uid } : [];
    });
    const managedFields = object.metadata.managedFields?.filter(({ subresource }) => subresource !== "status");
    const metadata = {
      uid: this.live.get(identify(object))?.metadata.uid,
      annotations: { [UNFINISHED]: null },
      ...(ownerReferences.length > 0 && { ownerReferences }),
      ...(managedFields?.length && { managedFields }),
    };
    await this.api.rest.send("PATCH", pathOf(served, object.metadata) + AS_SEEDBED, { metadata });
  }
}
