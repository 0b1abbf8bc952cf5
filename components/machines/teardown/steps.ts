import { READ } from "../../kubernetes/names";
import { minorOf } from "../../kubernetes/versions";
import { type Rule, rule } from "../../runtime/rbac";
import { ADMISSION, requestsFor } from "../admission";
import { MACHINE_GROUP, MACHINE_KINDS, MACHINE_NAMESPACE, SKIP_EVICTION } from "../names";

/** Names the marker in the shoot, the admission policy, the CronJob on the seed and its user. */
export const TEARDOWN = "seedbed-teardown";
export const POLICY_FOLDER = "/etc/teardown";

/** Keeps StatefulSets and operators from ordering again what has just been deleted. */
export const REFUSE_NEW = {
  apiVersion: "v1",
  kind: "List",
  items: [
    {
      apiVersion: `${ADMISSION}/v1`,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name: TEARDOWN },
      spec: {
        matchConstraints: {
          resourceRules: [requestsFor("", "v1", ["services", "persistentvolumeclaims"], ["CREATE"])],
        },
        validations: [
          {
            expression: "request.kind.kind == 'Service' && dyn(object).spec.type != 'LoadBalancer'",
            message: "the cluster is being destroyed",
          },
        ],
      },
    },
    {
      apiVersion: `${ADMISSION}/v1`,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name: TEARDOWN },
      spec: { policyName: TEARDOWN, validationActions: ["Deny"] },
    },
  ],
};

/** kubectl cannot wait for only some volumes. Calling a template that does not exist makes it fail while one is left. */
const FAIL_ON_DISKS =
  '{{range .items}}{{if and .spec.claimRef (eq .spec.persistentVolumeReclaimPolicy "Delete")}}' +
  '{{.metadata.name}} is not deleted yet{{"\\n"}}{{template "disks are left"}}{{end}}{{end}}';

/** kubectl's arguments for each step, in order. All are safe to repeat, and a failure starts over from the first. */
export function teardownSteps(version: string): Record<string, string[]> {
  const words = (command: string) => command.split(" ");
  const remove = (kinds: string, flags: string) =>
    words(`delete ${kinds} --all-namespaces --ignore-not-found --timeout=5m ${flags}`);
  const marker = `configmap/${TEARDOWN} --namespace=${MACHINE_NAMESPACE}`;
  const machines = MACHINE_KINDS.map((kind) => `${kind}.${MACHINE_GROUP}`).join(",");
  // Services can be selected by type from 1.31.
  const balancers =
    minorOf(version) >= 31 ? "spec.type=LoadBalancer" : "metadata.name!=kubernetes,metadata.name!=kube-dns";
  return {
    confirm: words(`wait ${marker} --for=jsonpath={.metadata.deletionTimestamp} --timeout=50s`),
    "refuse-new": words(
      `apply --server-side --force-conflicts --validate=false --filename=${POLICY_FOLDER}/policy.json`,
    ),
    "skip-drains": words(`annotate nodes --all --overwrite ${SKIP_EVICTION}=true`),
    "delete-load-balancers": remove("services", `--field-selector=${balancers}`),
    "delete-claims": remove("persistentvolumeclaims", "--all --wait=false"),
    // A PVC stays while a pod uses it. The storage drivers in kube-system must go on running.
    "delete-pods": remove(
      "pods",
      "--field-selector=metadata.namespace!=kube-system --force --grace-period=0 --wait=false",
    ),
    "await-claims": remove("persistentvolumeclaims", "--all"),
    "await-disks": ["get", "persistentvolumes", `--output=go-template=${FAIL_ON_DISKS}`],
    // In the foreground, so that a machine which its set was just creating is waited for too.
    "delete-machines": remove(machines, "--all --cascade=foreground"),
    release: words(`patch ${marker} --type=merge --patch={"metadata":{"finalizers":null}}`),
  };
}

export const TEARDOWN_RULES: Rule[] = [
  rule("", ["configmaps"], [...READ, "patch"], [TEARDOWN]),
  rule(
    ADMISSION,
    ["validatingadmissionpolicies", "validatingadmissionpolicybindings"],
    ["get", "create", "patch"],
    [TEARDOWN],
  ),
  rule("", ["nodes"], [...READ, "patch"]),
  rule("", ["services", "persistentvolumeclaims", "pods"], [...READ, "delete"]),
  rule("", ["persistentvolumes"], READ),
  rule(MACHINE_GROUP, MACHINE_KINDS, [...READ, "delete"]),
];
