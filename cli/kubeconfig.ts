import { lstatSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { parse } from "yaml";
import { editorEscalations } from "../components/control-plane/editor-reach";
import { ROLES } from "../components/kubernetes/names";
import { expiryOf } from "../components/pki/certificates";
import { kubeconfig } from "../components/pki/kubeconfig";
import { revoke } from "../components/lifecycle/backup/credentials";
import { KubeApi } from "../components/runtime/api";
import { because } from "../components/runtime/wait";
import { didYouMean, show } from "../components/spec/wording";
import { type Command, EXIT, InputError, secondsOfTTL } from "./command";
import { clusterIn } from "./connection";
import { isValid, record, recorded } from "./credentials";
import { adminOf, readShoots, shootNamed } from "./deployed";
import { writePrivately } from "./files";
import { oidcKubeconfig } from "./oidc-kubeconfig";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "./pulumi";
import { requestCertificate } from "./signing-request";
import type { DeployedShoot } from "./state";

/** Kubernetes signs for no less, and the controller manager is set to sign for no more. */
const [SHORTEST, LONGEST] = [600, 720 * 3600];
/** A certificate is signed a little after its record is written. */
const PRUNE_AFTER_MS = 60_000;

async function shortLived(
  shoot: DeployedShoot,
  role: keyof typeof ROLES,
  seconds: number,
  user: string,
): Promise<string> {
  const admin = adminOf(shoot);
  if (shoot.intent.mode !== "awake")
    throw new Error(`shoot ${shoot.name} is hibernated, so nothing can sign a credential; wake it, or use --permanent`);
  const api = await KubeApi.connect(admin);
  const escalations = role === "edit" ? await editorEscalations(api) : [];
  if (escalations.length > 0)
    throw new Error(`--role: an editor of ${shoot.name} could become an administrator:\n  ${escalations.join("\n  ")}`);
  const issue = async () => {
    const now = Date.parse(await api.now("kube-system"));
    // Their certificates are of no use any more.
    for (const old of await recorded(api)) if (!isValid(old, now - PRUNE_AFTER_MS)) await revoke(api, old.id);
    const expires = new Date(now + seconds * 1000).toISOString();
    const { id, group } = await record(api, { user, madeBy: localUser(), role, expires });
    const signing = requestCertificate(api, { user: `seedbed:${role}:${user}`, group, seconds });
    return { id, client: await signing.catch((error: unknown) => revoke(api, id).then(() => Promise.reject(error))) };
  };
  const { id, client } = await issue().catch(
    because(`shoot ${shoot.name} issued no credential`, "see `seedbed status`, or use --permanent"),
  );
  process.stderr.write(
    `The credential expires at ${expiryOf(client.certificate).toISOString()}. To end it sooner: seedbed access ${shoot.name} --revoke ${id}\n`,
  );
  const { authorities } = clusterIn(admin.kubeconfig);
  return kubeconfig({ name: shoot.name, server: api.server, authorities, client });
}

/** For the audit log. A container's user may have no name. */
function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    return "unknown";
  }
}

/** `--output ~/.kube/config` must not cost anyone their other clusters. */
export function refuseForeignFile(path: string, shoot: string): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found && !(found.isFile() && (found.size === 0 || contextsOf(path) === shoot))) {
    throw new InputError(
      `--output: ${path} exists, and is not a kubeconfig for ${shoot} alone; remove it, or choose another path`,
    );
  }
}

function contextsOf(path: string): string | undefined {
  try {
    const file = parse(readFileSync(path, "utf8"), { logLevel: "error" }) as { contexts?: { name: string }[] };
    return file.contexts?.map(({ name }) => name).join();
  } catch {
    return undefined;
  }
}

export const command: Command = {
  arguments: ["SHOOT"],
  description: "Prints a kubeconfig with a new, short-lived certificate. The key is made here, and the shoot signs it.",
  example: "seedbed kubeconfig web --stack prod --ttl 1h --output web.kubeconfig",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    ttl: { value: "DURATION", description: "How long the credential is valid, from 10m to 720h. Default: 8h" },
    role: {
      value: "ROLE",
      description: "admin, view, or edit, which writes only in access.editors.namespaces. Default: admin",
    },
    user: {
      value: "NAME",
      description: "The person that it is for, as the audit log will show. Default: your own user name",
    },
    oidc: {
      description: "Give one with no secret, which logs in through the shoot's identity provider with kubelogin",
    },
    issuer: { value: "URL", description: "With --oidc, which provider. Default: the first" },
    output: { value: "FILE", short: "o", description: "Write it to a file with mode 0600 instead" },
    permanent: {
      description:
        "Give the stack's own credential, which bypasses RBAC and ends only with its certificate or a rotation",
    },
  },
  async run({ args: [name = ""], values, switches }) {
    const [way, other = ["ttl", "role", "user"].find((option) => values[option])] = ["permanent", "oidc"].filter(
      (one) => switches.has(one),
    );
    if (way && other) throw new InputError(`--${other}: has no effect with --${way}; remove one of them`);
    if (values.issuer && way !== "oidc") throw new InputError("--issuer: has no effect without --oidc; add that");
    const role = (values.role ?? "admin") as keyof typeof ROLES;
    if (!Object.hasOwn(ROLES, role))
      throw new InputError(`--role: ${show(role)} is not a role; ${didYouMean(role, Object.keys(ROLES))}`);
    const user = values.user ?? localUser();
    // A certificate's common name has 64 characters at most.
    if (values.user && !/^[\p{L}\p{N}][\p{L}\p{N}._@+ -]{0,49}$/u.test(user))
      throw new InputError(
        `--user: ${show(user)} is not a name; write up to 50 letters, digits and . _ @ + -, such as dana@example.com`,
      );
    const allowed = "between 10m and 720h; use h and m, such as 30m or 8h";
    const seconds = Math.round(secondsOfTTL(values.ttl ?? "8h", SHORTEST, LONGEST, allowed));
    if (values.output) refuseForeignFile(values.output, name);
    const shoot = shootNamed(await readShoots(values.stack), name);
    const content =
      way === "oidc"
        ? oidcKubeconfig(shoot, values.issuer)
        : way
          ? adminOf(shoot).kubeconfig
          : await shortLived(shoot, role, seconds, user);
    if (values.output) writePrivately(values.output, content);
    else process.stdout.write(content);
    return EXIT.ok;
  },
};
