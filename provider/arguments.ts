import * as pulumi from "@pulumi/pulumi";
import { CLOUDS } from "../components/clouds";
import { valueOf } from "../components/runtime/barrier";
import { failure } from "../components/runtime/mode";
import { isMap } from "../components/spec/values";

/** The arguments that the library takes as Outputs, and keeps secret. */
const SECRET = /^(seed\.kubeconfig|credentials\.[^.]+)$/;
/** The library takes these as Outputs too, but shows them. */
const PUBLISHED = /^endpoint\.(host|address)$/;
/** A secret inside one of these can reach us as a mark on the whole block. */
const HOLDS_SECRET = /^(seed|credentials)$/;

/**
 * The engine sends whatever came from config or another resource as an Output, known or not. The library validates plain
 * values, so known ones are unwrapped. Any other stays an Output, which the library takes or refuses by its path.
 */
export async function plainArguments(inputs: pulumi.Inputs): Promise<pulumi.Inputs> {
  const plain = (await unwrap(inputs, "", false)) as Record<string, unknown>;
  return isMap(plain.cloud) ? { ...plain, cloud: respelt(plain.cloud) } : plain;
}

/** The package's one block for all clouds has one spelling of keys that differ only in case, such as vpcId and vpcID. */
function respelt(cloud: Record<string, unknown>): Record<string, unknown> {
  const keys = new Map(Object.entries(CLOUDS).map(([name, { settings }]) => [name, Object.keys(settings.shape)]));
  const [own = [], all] = [keys.get(String(cloud.provider)), [...keys.values()].flat()];
  const spell = (key: string) =>
    (all.includes(key) && own.find((one) => one.toLowerCase() === key.toLowerCase())) || key;
  return Object.fromEntries(Object.entries(cloud).map(([key, value]) => [spell(key), value]));
}

async function unwrap(value: unknown, path: string, isInSecret: boolean): Promise<unknown> {
  if (SECRET.test(path)) return isInSecret ? pulumi.secret(value) : value;
  if (pulumi.Output.isInstance(value)) {
    const [known, isSecret] = await Promise.all([valueOf(value), pulumi.isSecret(value)]);
    if (isSecret && PUBLISHED.test(path))
      throw failure(`${path}: is a secret, but goes into certificates and outputs; give it in clear`);
    const staysWrapped = known === undefined || (isSecret && !HOLDS_SECRET.test(path));
    return staysWrapped ? value : unwrap(known, path, isSecret);
  }
  const below = (key: string | number, inner: unknown) => unwrap(inner, path ? `${path}.${key}` : `${key}`, isInSecret);
  if (Array.isArray(value)) return Promise.all(value.map((inner, index) => below(index, inner)));
  if (!isMap(value)) return value;
  return Object.fromEntries(
    await Promise.all(Object.entries(value).map(async ([key, inner]) => [key, await below(key, inner)])),
  );
}
