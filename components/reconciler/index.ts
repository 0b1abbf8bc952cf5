import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { variables } from "../kubernetes/etcd";
import { literal } from "../kubernetes/flags";
import { RECONCILER_NAMESPACE } from "../kubernetes/names";
import { type Container, hardenedPod, unlessEmpty } from "../kubernetes/pod";
import { readScript } from "../kubernetes/script";
import { secondsOf } from "../kubernetes/units";
import { Component } from "../runtime/component";
import { LIFETIME_VARIABLE } from "../runtime/pass";
import { grant, rule, serviceAccount } from "../runtime/rbac";
import { isDNSLabel } from "../spec/fields";
import { parseBlock } from "../spec/parse";
import { SpecError } from "../spec/problems";
import { type ReconcilerArgs, reconcilerSchema } from "../spec/reconciler";
import { show } from "../spec/wording";

export type { ReconcilerArgs };

type Spec = ReturnType<typeof reconcilerSchema.parse>;

const WORK = "/work";
const HOME = "/home/seedbed";
const SEEDS = "/etc/seedbed";
/** Kubernetes' limit for a CronJob. */
const LONGEST_NAME = 52;
/** Pulumi finishes the steps that it has begun, and one may be a rollout. */
const GRACE_SECONDS = 900;

/** Runs `seedbed reconcile` on a timer, from a git repository. `name` is that of its CronJob. */
export class Reconciler extends Component {
  constructor(name: string, args: ReconcilerArgs, opts?: pulumi.ComponentResourceOptions) {
    if (!isDNSLabel(name) || name.length > LONGEST_NAME) {
      const message = `${show(name)} is not a valid name; use at most ${LONGEST_NAME} lower-case letters, digits and inner dashes`;
      throw new SpecError([{ path: "reconciler", message }]);
    }
    const spec = parseBlock("reconciler", reconcilerSchema, args);
    super("Reconciler", name, spec.namespace, opts);
    const { namespace } = spec;
    const account = this.add(k8s.core.v1.ServiceAccount, {
      metadata: { name, namespace, annotations: spec.serviceAccountAnnotations },
    });
    // To see whether the pod that holds a lock has ended.
    const grants = grant(this, { name, namespace, subjects: [serviceAccount(name, namespace)] }, [
      rule("", ["pods"], ["list"]),
    ]);
    const labels = { app: "seedbed-reconciler", "app.kubernetes.io/instance": name };
    const template = hardenedPod(
      { version: "", pullSecrets: spec.imagePullSecrets },
      {
        labels,
        initContainers: [checkout(spec)],
        containers: [runner(spec, account.metadata.uid)],
        spec: {
          restartPolicy: "Never",
          serviceAccountName: name,
          automountServiceAccountToken: true,
          // The kubelet enforces this one, even if it is cut off from its cluster.
          activeDeadlineSeconds: deadlineOf(spec),
          terminationGracePeriodSeconds: GRACE_SECONDS,
          nodeSelector: spec.nodeSelector,
          tolerations: unlessEmpty(spec.tolerations),
        },
      },
    );
    this.add(
      k8s.batch.v1.CronJob,
      {
        metadata: { name, namespace, labels },
        spec: {
          schedule: spec.schedule,
          timeZone: "Etc/UTC",
          suspend: spec.suspend,
          concurrencyPolicy: "Forbid",
          successfulJobsHistoryLimit: 1,
          failedJobsHistoryLimit: 3,
          // The next pass is the retry.
          jobTemplate: {
            spec: { backoffLimit: 0, activeDeadlineSeconds: deadlineOf(spec), template },
          },
        },
      },
      { dependsOn: [account, ...grants] },
    );
  }
}

const deadlineOf = ({ timeout }: Spec) => Math.ceil(secondsOf(timeout));

function container(spec: Spec, name: string, script: string, own: Record<string, string>) {
  const common = { HOME, PULUMI_SKIP_UPDATE_CHECK: "true", PROJECT: spec.repository.path };
  return {
    name,
    image: spec.image,
    command: ["sh", "-c", readScript(`reconciler/${script}`), name].map(literal),
    env: variables({ ...spec.env, ...common, ...own }),
    workingDir: WORK,
    resources: spec.resources,
    // Only the repository passes from one container to the next.
    mounts: { [WORK]: { scratch: "work" }, [HOME]: { scratch: `${name}-home` }, "/tmp": { scratch: `${name}-tmp` } },
  } satisfies Container;
}

/** Apart from the runner, so that git and npm are not given the state's or the seeds' credentials. */
function checkout(spec: Spec): Container {
  const { repository, secrets } = spec;
  const ref = repository.revision ?? `refs/heads/${repository.branch}`;
  const base = container(spec, "checkout", "checkout.sh", { REPOSITORY: repository.url, REF: ref });
  const login = (secrets.git ? ["username", "password"] : []).map((key) => ({
    name: `GIT_${key.toUpperCase()}`,
    valueFrom: { secretKeyRef: { name: secrets.git, key } },
  }));
  return { ...base, env: [...base.env, ...login] };
}

function runner(spec: Spec, identity: pulumi.Output<string>): Container {
  const { environment, kubeconfig } = spec.secrets;
  const base = container(spec, "reconcile", "run.sh", {
    [RECONCILER_NAMESPACE]: spec.namespace,
    [LIFETIME_VARIABLE]: String(deadlineOf(spec) + GRACE_SECONDS),
    ...(kubeconfig && { KUBECONFIG: `${SEEDS}/kubeconfig` }),
  });
  const seeds = { volume: { name: "seeds", secret: { secretName: kubeconfig, defaultMode: 0o440 } }, readOnly: true };
  return {
    ...base,
    // Pulumi writes this into its locks, as the image has no name for the pod's user. It tells this Reconciler from any other.
    env: [...base.env, { name: "USER", value: identity.apply((uid) => `reconciler-${uid}`) }],
    args: spec.args.map(literal),
    envFrom: [{ secretRef: { name: environment } }],
    mounts: { ...base.mounts, ...(kubeconfig && { [SEEDS]: seeds }) },
  };
}
