/** What shows only between stacks. Each is seen once, so the work grows with their number and no faster. */
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { folderOf } from "../components/kubernetes/s3";
import { isKubeconfigContent } from "../components/runtime/kubeconfig-files";
import { isRouted } from "../components/spec/endpoint";
import { dotted, type Problem } from "../components/spec/problems";
import { offerOf } from "../components/spec/router";
import type { SeedSpec } from "../components/spec/seed";
import type { ShootSpec } from "../components/spec/shoot";
import { type Claim, claimsOf, namespaceOf } from "../components/spec/stack-rules";
import { connectionFrom } from "./connection";
import { ENCRYPTED, type ValidatedFile } from "./stack-file";

/** A seed is one way or the other. */
const FACTS = ["namespace", "zones", "networks", "verticalPodAutoscaler", "monitoring"] as const;
/** Stacks may differ in these while a change goes through the waves. */
const CHOICES = ["imageRegistry", "imageMirrors", "imagePullSecrets", "proxy", "networkPolicies"] as const;

const UNNAMED = "the seed that they do not name";

const isSecret = ({ kubeconfig = "" }: SeedSpec) => kubeconfig === ENCRYPTED || isKubeconfigContent(kubeconfig);

/** Offline, a seed is known by the way to it. Undefined if that is secret, and there is no context to go by. */
function seedOf({ path, spec: { seed } }: ValidatedFile): string | undefined {
  const { kubeconfig, context } = isSecret(seed)
    ? { ...seed, kubeconfig: undefined }
    : connectionFrom(dirname(path), seed);
  if (!kubeconfig && !context) return isSecret(seed) ? undefined : UNNAMED;
  return `the seed ${[context, kubeconfig && `in ${kubeconfig}`].filter(Boolean).join(" ")}`;
}

function problemIn(file: ValidatedFile, path: string, message: string, warning = false): Problem {
  return { path: `${file.path}: ${path}`, message, warning, place: file.locate(path).place };
}

/** Unless `isWhole`, a seed's owner may be among the files that could not be read. */
export function fleetProblems(files: readonly ValidatedFile[], isWhole = true): Problem[] {
  const bySeed = new Map<string, ValidatedFile[]>();
  for (const file of files) {
    const seed = seedOf(file);
    if (seed && !bySeed.get(seed)?.push(file)) bySeed.set(seed, [file]);
  }
  const ofSeeds = [...bySeed].flatMap(([seed, stacks]) => {
    const isGuess = seed === UNNAMED || stacks.some(({ spec }) => isSecret(spec.seed));
    const found = [...(isWhole ? ownerProblems(seed, stacks) : []), ...disagreements(seed, stacks)];
    return [...found.map((one) => ({ ...one, warning: one.warning || isGuess })), ...takenTwice(stacks, claimsOf)];
  });
  return [...ofSeeds, ...takenTwice(files, claimsEverywhere)];
}

function* claimsEverywhere(name: string, shoot: ShootSpec, stack: string): Generator<Claim> {
  const { host, address, serviceType, port, nodePort } = shoot.endpoint;
  // A name leads to one load balancer, but the nodes, or a reserved address, can serve several ports.
  const ownPort = serviceType === "NodePort" ? (nodePort ?? `of ${stack}'s ${name}`) : address && port;
  if (host) yield { key: "endpoint.host", what: `the host ${host}${ownPort ? `, port ${ownPort},` : ""}` };
  const s3 = shoot.etcd.backup?.s3;
  if (!s3) return;
  const folder = [new URL(s3.endpoint).host, s3.bucket, folderOf(s3, namespaceOf(name, shoot, stack))].join("/");
  yield { key: "etcd.backup.s3", what: `the backup folder ${folder}` };
}

function* takenTwice(files: readonly ValidatedFile[], claims: typeof claimsOf): Generator<Problem> {
  const holders = new Map<string, { file: ValidatedFile; name: string }>();
  for (const file of files) {
    for (const [name, shoot] of Object.entries(file.spec.shoots)) {
      for (const { key, what, warning } of claims(name, shoot, file.stack, file.spec.seed)) {
        const holder = holders.get(what) ?? { file, name };
        holders.set(what, holder);
        const message = `${what} is already that of shoots.${holder.name} in ${holder.file.path}; give each shoot its own`;
        if (holder.file !== file) yield problemIn(file, dotted("shoots", name, key), message, warning);
      }
    }
  }
}

function ownerProblems(seed: string, stacks: readonly ValidatedFile[]): Problem[] {
  const [owner, ...others] = stacks.filter(({ spec }) => spec.seed.system.enabled);
  const problem = (file: ValidatedFile, message: string) => problemIn(file, "seed.system.enabled", message);
  const none = `no stack among these is the owner of the system objects of ${seed}; check its own stack with them, or set this to true in one`;
  if (!owner) return stacks.slice(0, 1).map((file) => problem(file, none));
  const isEarlier = ({ spec }: ValidatedFile) => spec.reconcile.wave < owner.spec.reconcile.wave;
  const earlier = Object.keys(owner.spec.shoots).length > 0 && stacks.find(isEarlier);
  if (earlier && others.length === 0) {
    const message = `comes after that of ${earlier.path}, whose shoots need this stack's system objects; give those a stack with no shoots`;
    return [problemIn(owner, "reconcile.wave", message, true)];
  }
  return others.map((file) =>
    problem(
      file,
      `${owner.path} is already the owner of the system objects of ${seed}; set this to false in all but one`,
    ),
  );
}

function disagreements(seed: string, stacks: readonly ValidatedFile[]): Problem[] {
  const model = stacks.find(({ spec }) => spec.seed.system.enabled) ?? stacks[0];
  const differing = (file: ValidatedFile, keys: readonly (keyof SeedSpec)[], warning: boolean) =>
    keys
      .filter((key) => !isDeepStrictEqual(file.spec.seed[key], model?.spec.seed[key]))
      .map((key) => {
        const message = `differs from that in ${model?.path}, and both describe ${seed}; put it in a profile that both extend`;
        return problemIn(file, `seed.${key}`, message, warning);
      });
  // Only a shared shoot relies on the router, and only on what its routes note.
  const offer = (file?: ValidatedFile) => file?.spec.seed.router && offerOf(file.spec.seed.router);
  const isShared = ({ spec }: ValidatedFile) => Object.values(spec.shoots).some(({ endpoint }) => isRouted(endpoint));
  return stacks.flatMap((file) => [
    ...differing(file, FACTS, false),
    ...differing(file, CHOICES, true),
    ...(isShared(file) && !isDeepStrictEqual(offer(file), offer(model)) ? differing(file, ["router"], false) : []),
  ]);
}
