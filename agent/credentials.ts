import { decode, type Etcd, type Range, under } from "./etcd";
import { OBJECTS } from "./keys";
import { CREDENTIAL_GROUP } from "./settings";

/**
 * Deletes the bindings and records of all short-lived credentials, and says whether there were any. A backup has those of
 * credentials that were revoked since, and nothing tells them from the others.
 */
export async function revokeCredentials(etcd: Etcd): Promise<boolean> {
  const keys: string[] = [];
  for (const folder of ["clusterrolebindings", "rolebindings", "clusterroles"]) {
    const { kvs = [] } = await etcd.call<Range>("kv/range", { ...under(`${OBJECTS}${folder}/`), keys_only: true });
    keys.push(...kvs.map(({ key }) => key).filter((key) => decode(key).includes(`/${CREDENTIAL_GROUP}`)));
  }
  for (const key of keys) await etcd.call("kv/deleterange", { key });
  return keys.length > 0;
}
