import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Cloud } from "../../clouds";
import { base64 } from "../../kubernetes/kubeconfig";
import { CREDENTIAL_GUARD } from "../../kubernetes/names";
import { unlessEmpty } from "../../kubernetes/pod";
import { Component } from "../../runtime/component";
import { addDefinitions } from "../../runtime/definitions";
import { grant, rule, serviceAccount, user } from "../../runtime/rbac";
import { requestsFor } from "../admission";
import {
  AUTOSCALER,
  MACHINE_CONTROLLER,
  MACHINE_GROUP,
  MACHINE_NAMESPACE,
  MACHINE_WEBHOOK,
  OSM,
  OSM_GROUP,
  OSM_WEBHOOK,
  webhookHost,
} from "../names";
import { addCredentialGuard } from "./credential-guard";
import { DEFINITIONS } from "./definitions";
import {
  AUTOSCALER_PERMISSIONS,
  CLOUD_INIT_NAMESPACE,
  MACHINE_CONTROLLER_PERMISSIONS,
  OSM_PERMISSIONS,
  type Permissions,
} from "./permissions";
import { safeMachine } from "./safe-machines";

const GETTER = "cloud-init-getter";

/**
 * The webhook takes a template for changed when only its keys' order is, and then checks it with the cloud: a pool whose server
 * type was withdrawn could not be emptied. Machines need no such condition: the cloud is asked only when they are created.
 */
const NEW_TEMPLATE = {
  name: "new-template",
  expression: "oldObject == null || object.spec.template != oldObject.spec.template",
};

export interface MachineApiArgs {
  /** Where the webhooks run on the seed. */
  readonly seedNamespace: string;
  /** The CAs that may have signed their certificates, in PEM. */
  readonly authorities: pulumi.Input<string>;
  /** Of the key that signs service-account tokens now. */
  readonly serviceAccountKeyGeneration: number;
  readonly autoscaler: boolean;
  /** The cloud whose credential the shoot's administrators must not obtain. */
  readonly guarded?: Cloud;
}

/** What the machine controllers need inside the shoot: their kinds, permissions and webhooks, and a place for user data. */
export class MachineApi extends Component {
  constructor(
    name: string,
    private readonly args: MachineApiArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("MachineApi", name, MACHINE_NAMESPACE, opts);
    addDefinitions(this, DEFINITIONS);
    const settings = this.addCloudInitSettings();
    this.permit(MACHINE_CONTROLLER, MACHINE_CONTROLLER_PERMISSIONS);
    this.permit(OSM, OSM_PERMISSIONS, { dependsOn: [settings] });
    if (args.autoscaler) this.permit(AUTOSCALER, AUTOSCALER_PERMISSIONS);
    this.addWebhooks();
    if (args.guarded) addCredentialGuard(this, args.guarded);
  }

  private permit(name: string, { cluster, namespaces }: Permissions, opts?: pulumi.CustomResourceOptions): void {
    const binding = { name: `seedbed:${name}`, subjects: [user(name)] };
    grant(this, binding, cluster);
    for (const [namespace, rules] of Object.entries(namespaces)) grant(this, { ...binding, namespace }, rules, opts);
  }

  /** A booting machine fetches the rest of its user data from here, with a token that operating-system-manager hands it. */
  private addCloudInitSettings(): pulumi.Resource {
    const namespace = CLOUD_INIT_NAMESPACE;
    const home = this.add(k8s.core.v1.Namespace, { metadata: { name: namespace } });
    const inHome = { dependsOn: [home] };
    const account = this.add(k8s.core.v1.ServiceAccount, { metadata: { name: GETTER, namespace } }, inHome);
    const binding = { name: GETTER, namespace, subjects: [serviceAccount(GETTER, namespace)] };
    grant(this, binding, [rule("", ["secrets"], ["get", "list"])], inHome);
    // The token is filled in only once, so a new signing key needs a new Secret.
    this.add(
      k8s.core.v1.Secret,
      {
        metadata: { name: `${GETTER}-token`, namespace, annotations: { "kubernetes.io/service-account.name": GETTER } },
        type: "kubernetes.io/service-account-token",
      },
      { dependsOn: [account], replacementTrigger: this.args.serviceAccountKeyGeneration, deleteBeforeReplace: true },
    );
    return home;
  }

  private addWebhooks(): void {
    const { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } = k8s.admissionregistration.v1;
    // This webhook holds the credential, and is called before the policy that refuses a machine.
    const guard = this.args.guarded ? [{ name: CREDENTIAL_GUARD, expression: safeMachine(this.args.guarded) }] : [];
    this.add(MutatingWebhookConfiguration, {
      metadata: { name: `${MACHINE_CONTROLLER}.kubermatic.io` },
      webhooks: ["machinedeployments", "machines"].map((plural) => ({
        ...this.webhook(MACHINE_WEBHOOK, `/${plural}`, MACHINE_GROUP, plural),
        // It is called only if all of them hold.
        matchConditions: unlessEmpty(plural === "machines" ? guard : [...guard, NEW_TEMPLATE]),
      })),
    });
    this.add(MutatingWebhookConfiguration, {
      metadata: { name: `${OSM}.kubermatic.io` },
      webhooks: [this.webhook(OSM_WEBHOOK, "/mutate-v1alpha1-machinedeployment", MACHINE_GROUP, "machinedeployments")],
    });
    this.add(ValidatingWebhookConfiguration, {
      metadata: { name: `${OSM}.kubermatic.io` },
      webhooks: ["operatingsystemprofile", "operatingsystemconfig"].map((kind) =>
        this.webhook(OSM_WEBHOOK, `/${kind}`, OSM_GROUP, `${kind}s`),
      ),
    });
  }

  private webhook(service: string, path: string, group: string, plural: string) {
    const { seedNamespace, authorities } = this.args;
    return {
      name: `${plural}.${service}.kubermatic.io`,
      // A `service` reference would be looked up inside the shoot.
      clientConfig: {
        url: `https://${webhookHost(service, seedNamespace)}${path}`,
        caBundle: pulumi.output(authorities).apply(base64),
      },
      rules: [{ ...requestsFor(group, "v1alpha1", [plural]), scope: "Namespaced" }],
      admissionReviewVersions: ["v1"],
      failurePolicy: "Fail",
      sideEffects: "None",
      // Checking a machine takes calls to the cloud.
      timeoutSeconds: 30,
    };
  }
}
