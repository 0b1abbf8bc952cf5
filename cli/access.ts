import type { RbacV1Subject, V1ClusterRole } from "@kubernetes/client-node";
import { revoke } from "../components/lifecycle/backup/credentials";
import { KubeApi } from "../components/runtime/api";
import { because } from "../components/runtime/wait";
import { didYouMean } from "../components/spec/wording";
import { type Command, EXIT, InputError, printJSON } from "./command";
import { type Binding, bindingsIn, credentialOf, isValid, recorded } from "./credentials";
import { adminOf, readShoots, shootNamed } from "./deployed";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "./pulumi";
import type { DeployedShoot } from "./state";
import { table } from "./table";

export interface Grant {
  readonly kind: string;
  readonly name: string;
  readonly role: string;
  /** Empty for the whole cluster. */
  readonly namespace: string;
  readonly binding: string;
  /** It makes an administrator, and the stack does not have it. */
  readonly notInConfig: boolean;
}

const subjectName = ({ kind, namespace, name }: RbacV1Subject) =>
  kind === "ServiceAccount" ? `${namespace}/${name}` : name;

/** Whether it may do everything, or give itself that. */
function isAdministrative({ rules }: V1ClusterRole): boolean {
  // A role with no rules has null there.
  return (rules ?? []).some(({ verbs, resources = [], resourceNames = [] }) => {
    const reaches = (...names: string[]) =>
      resourceNames.length === 0 && resources.some((one) => one === "*" || names.includes(one));
    const may = (...names: string[]) => verbs.some((verb) => verb === "*" || names.includes(verb));
    return (may("bind", "escalate") && reaches("clusterroles")) || (may("impersonate") && reaches("users", "groups"));
  });
}

/** People and groups, and the service accounts that are administrators. What Kubernetes binds for itself is left out. */
export function grantsOf(
  bindings: readonly Binding[],
  roles: readonly V1ClusterRole[],
  declared: DeployedShoot["bindings"],
): Grant[] {
  const administrative = new Set(roles.filter(isAdministrative).map(({ metadata }) => metadata?.name));
  return bindings.flatMap((binding) => {
    const { metadata: { name = "", namespace = "", labels = {} } = {}, roleRef, subjects = [] } = binding;
    const makesAdmin = !namespace && administrative.has(roleRef.name);
    const known =
      declared.find((one) => one.metadata?.name === name && one.roleRef.name === roleRef.name)?.subjects ?? [];
    const isKubernetes = ({ kind, name: subject, namespace: home }: RbacV1Subject) =>
      labels["kubernetes.io/bootstrapping"] &&
      (kind === "ServiceAccount"
        ? home === "kube-system" && name.endsWith(subject)
        : makesAdmin
          ? subject === "system:masters"
          : subject.startsWith("system:"));
    return subjects
      .filter(
        (subject) =>
          !isKubernetes(subject) &&
          (makesAdmin ||
            (subject.kind !== "ServiceAccount" && !/^system:(?!(un)?authenticated|anonymous)/.test(subject.name))),
      )
      .map((subject) => ({
        kind: subject.kind,
        name: subjectName(subject),
        role: roleRef.name,
        namespace,
        binding: name,
        notInConfig:
          makesAdmin && !known.some((one) => one.kind === subject.kind && subjectName(one) === subjectName(subject)),
      }));
  });
}

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Lists who can do what: people, groups and their roles, and the credentials from `seedbed kubeconfig` that are still valid.\n" +
    "It marks an administrator's binding that the stack does not have.",
  example: "seedbed access web --revoke 3fa85f6457",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    revoke: {
      value: "ID",
      description: "First take all rights from this credential, or from all of a user of this name",
    },
    json: { description: 'Print {"grants": [...], "credentials": [...]} instead of text' },
  },
  async run({ args: [name = ""], values, switches }) {
    const shoot = shootNamed(await readShoots(values.stack), name);
    if (shoot.intent.mode !== "awake")
      throw new Error(`shoot ${name} sleeps, so nobody can reach it; wake it to see or revoke access`);
    const api = await KubeApi.connect(adminOf(shoot));
    const all = await recorded(api).catch(because(`shoot ${name} does not answer`, "see `seedbed status`"));
    const revoked = all.filter(({ id, user }) => [id, user].includes(values.revoke ?? ""));
    if (values.revoke && revoked.length === 0)
      throw new InputError(
        `--revoke: no credential has this id or user; ${didYouMean(
          values.revoke,
          all.flatMap(({ id, user }) => [id, user]),
          "see `seedbed access`",
        )}`,
      );
    for (const { id, user } of revoked) {
      await revoke(api, id);
      process.stderr.write(`Revoked credential ${id} of ${user}.\n`);
    }
    const [bindings, roles] = await Promise.all([bindingsIn(api), api.list("ClusterRole")]);
    const isRecorded = (binding: Binding) =>
      all.some(
        ({ id }) =>
          id === credentialOf(binding) && binding.subjects?.every(({ name: group }) => group.endsWith(`:${id}`)),
      );
    const grants = grantsOf(
      bindings.filter((binding) => !isRecorded(binding)),
      roles,
      shoot.bindings,
    ).sort((a, b) => a.name.localeCompare(b.name));
    const credentials = all.filter((one) => isValid(one, Date.now()) && !revoked.includes(one));
    if (switches.has("json")) {
      printJSON({ grants, credentials });
      return EXIT.ok;
    }
    const grantRows = grants.map((one) => [
      one.kind,
      one.name,
      one.role,
      one.namespace || "everywhere",
      one.notInConfig ? `NOT IN THE CONFIG: binding ${one.binding}` : "",
    ]);
    const credentialRows = credentials.map(({ id, user, role, expires, madeBy }) => [id, user, role, expires, madeBy]);
    const parts = [
      table([["KIND", "NAME", "ROLE", "WHERE", ""], ...grantRows]),
      credentials.length > 0
        ? table([["CREDENTIAL", "USER", "ROLE", "EXPIRES", "MADE BY"], ...credentialRows])
        : "No short-lived credential is valid.",
      "The stack's own kubeconfig can do everything, until the CAs are rotated.",
    ];
    process.stdout.write(`${parts.join("\n\n")}\n`);
    return EXIT.ok;
  },
};
