import { Etcd } from "../control-plane/etcd";
import type { Plan } from "./plan";

/** Returns the URL at which the API server finds it. */
export function addEtcd({ name, spec, hosting, pki, sequence, onSeed }: Plan): string {
  const [etcd] = sequence.step((after) => [
    new Etcd(name, { ...hosting, config: spec.etcd, pki, deletionProtection: spec.deletionProtection }, onSeed(after)),
  ] as const);
  return etcd.url;
}
