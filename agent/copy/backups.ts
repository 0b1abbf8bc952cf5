/** Makes a copy's data from the bucket. Nothing here writes to it. */
import type { Bucket } from "../bucket";
import type { Etcd } from "../etcd";
import { type EncryptionKey, retiredKeys } from "../keys";
import { type Restored, restoreOnTrial } from "../restore";
import { type ApiServer, encryptionWith, withApiServer } from "./api-server";
import type { Order } from "./order";

export interface Access {
  readonly bucket: Bucket;
  readonly fingerprints: readonly string[];
  /** The active one first. */
  readonly keys: readonly EncryptionKey[];
}

export class Backups {
  readonly bucket: Bucket;

  constructor(
    private readonly access: Access,
    private readonly order: Pick<Order<unknown>, "apiServer" | "pair">,
    readonly report: (progress: string) => void = () => undefined,
  ) {
    const refuse = () => Promise.reject(new Error("a copy never writes to the bucket"));
    this.bucket = { ...access.bucket, write: refuse, upload: refuse, remove: refuse };
  }

  /** An etcd with the data of a snapshot or a moment, for as long as `work` takes. */
  async withData<T>(target: string, work: (etcd: Etcd, restored: Restored) => Promise<T>): Promise<T> {
    this.report(`restoring ${target}`);
    let result: T | undefined;
    const finish = async (etcd: Etcd, restored: Restored) => void (result = await work(etcd, restored));
    await restoreOnTrial(this.bucket, { ...this.access, target, finish });
    return result as T;
  }

  /** It gets the retired keys too, since the log that is replayed later is as it was written. */
  async withApiServer<T>(etcd: Etcd, work: (api: ApiServer) => Promise<T>): Promise<T> {
    this.report("starting its API server");
    const keys = [...this.access.keys, ...(await retiredKeys(this.bucket, this.access.keys))];
    return withApiServer(etcd, { ...this.order, encryption: encryptionWith(keys) }, work);
  }
}
