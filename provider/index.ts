/** Serves the library's components to Pulumi programs in other languages. It only translates arguments and results. */
import * as pulumi from "@pulumi/pulumi";
import { Seed, type SeedArgs, SeedSystem, Shoot, type ShootArgs } from "../components";
import { valueOf } from "../components/runtime/barrier";
import { failure } from "../components/runtime/mode";
import { shareClaims } from "../components/shoot-args";
import { isPending } from "../components/spec/values";
import { plainArguments } from "./arguments";

type Result = pulumi.provider.ConstructResult;
type Options = pulumi.ComponentResourceOptions;

/** Each component has a connection of its own, since no object outlives the call that makes it. */
function connect(name: string, seed: unknown, { parent, dependsOn }: Options): Seed {
  if (isPending(seed))
    throw failure("seed: is not known yet; give its keys as plain values, of which kubeconfig may be an output");
  return new Seed(name, (seed ?? {}) as SeedArgs, { parent, dependsOn });
}

/** The first connection to each seed, by its identity, so that two shoots cannot take one namespace or name. */
const seeds = new Map<string | undefined, Seed>();

async function shoot(name: string, { seed, ...config }: pulumi.Inputs, opts: Options): Promise<Result> {
  const host = connect(`${name}/host`, seed, opts);
  const identity = await valueOf(host.identity);
  if (identity && !seeds.has(identity)) seeds.set(identity, host);
  shareClaims(host, seeds.get(identity) ?? host);
  const made = new Shoot(name, { ...config, seed: host } as ShootArgs, opts);
  // The call ends with its last resource, and would drop what is still to be said.
  await made.reported;
  // So that what a program puts into the shoot is deleted while its API still runs.
  const last = pulumi.output(made.inside.dependsOn as pulumi.Resource[]).apply((all) => all.map(({ urn }) => urn));
  const { kubeconfig, endpoint, namespace, certificateExpiry } = made;
  const state = {
    kubeconfig: pulumi.all([kubeconfig, last]).apply(([text]) => text),
    endpoint,
    namespace,
    certificateExpiry,
  };
  return { urn: made.urn, state };
}

async function seedSystem(name: string, { seed }: pulumi.Inputs, opts: Options): Promise<Result> {
  const { spec, provider } = connect(`${name}/system-host`, seed, opts);
  const made = new SeedSystem(name, spec, { ...opts, providers: [provider] });
  await valueOf(made.ready);
  return { urn: made.urn, state: { dnsRecords: made.dnsRecords ?? [] } };
}

const COMPONENTS = new Map([
  ["seedbed:index:Shoot", shoot],
  ["seedbed:index:SeedSystem", seedSystem],
]);

export async function construct(name: string, type: string, inputs: pulumi.Inputs, opts: Options): Promise<Result> {
  const make = COMPONENTS.get(type);
  if (!make) throw failure(`${type} is not a component of Seedbed's; use ${[...COMPONENTS.keys()].join(" or ")}`);
  return make(name, await plainArguments(inputs), opts);
}

export function serve(schema: { readonly version: string }): Promise<void> {
  return pulumi.provider.main(
    { version: schema.version, schema: JSON.stringify(schema), construct },
    process.argv.slice(2),
  );
}
